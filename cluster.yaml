# Where `axiomsweep run` computes. Pick a profile with --profile NAME. docs/clusters.md has every key.
default: laptop
profiles:
  laptop: {kind: local}
  lab: {kind: scheduler, address: "tcp://head-node:8786"}
  hpc: {kind: slurm, jobs: 8, options: {cores: 32, memory: 64GB, walltime: "02:00:00"}}
  pbs:
    kind: custom
    class: dask_jobqueue.PBSCluster
    adapt: {minimum: 1, maximum: 8}
    options: {cores: 32, memory: 64GB, walltime: "02:00:00"}
