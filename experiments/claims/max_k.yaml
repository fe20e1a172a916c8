description: Does the most-clusters function keep its answer? (Theorems 21, 24, 26 and 27)
measure: preservation
seeds: 2000
sweep:
  gap: {from: 4, to: 64, num: 5, scale: log}
  transform: [scale, motion, centric, proportional]
  criterion: [perfect-ball, absolute]
fixed: {data: two-lump, n: 8, k: 2, algorithm: max-k, lambda: 0.05}
figure: {x: gap, hue: transform, col: criterion}
