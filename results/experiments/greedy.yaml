description: Where is greedy seeding worse than plain k-means++?
measure: seeding-hit
seeds: 50000
record: [hit]
sweep:
  k: [2, 4]
  size_ratio: [1, 10, 30, 100]
  gap: {from: 0.25, to: 32, num: 8, scale: log}
  seeding: [kmeans++, greedy]
fixed: {n: 400}
figure: {x: gap, hue: size_ratio, col: k}
