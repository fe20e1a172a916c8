# Where `axiomsweep run` computes. Pick a profile with --profile NAME.
default: laptop
profiles:
  laptop: {kind: local}
