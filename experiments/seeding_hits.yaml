description: How often does a seeding put one seed in every cluster?
measure: seeding-hit
seeds: 10000
sweep:
  n: [100, 1000]
  k: [2, 4, 8]
  size_ratio: [1, 10]
  gap: {from: 0.25, to: 32, num: 8, scale: log}
  seeding: [uniform, kmeans++, greedy]
fixed:
  dim: 2
figure: {x: gap, hue: seeding, col: k, row: size_ratio}
