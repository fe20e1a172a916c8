# Run with `axiomsweep threshold`. Here `seeds` is the most that one probe may take.
description: At what gap does k-means++ put a seed in every cluster 99 times in 100?
measure: seeding-hit
seeds: 10000000
find: {parameter: gap, between: [0.25, 128], rate: 0.99, precision: 0.02}
sweep:
  k: [2, 4, 8]
fixed: {n: 100, seeding: kmeans++}
