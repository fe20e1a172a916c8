description: How often can some Kleinberg transform make a rival cheaper than the planted clusters?
measure: fragility
seeds: 1000
record: [fragile]
sweep:
  data: [gaussian, two-lump]
  size_ratio: [1, 5]
  n: [12, 24, 50, 100, 200]
  gap: [0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
fixed: {k: 2, gap_unit: variational, reference: planted, lambda: 0.05}
figure: {x: gap, hue: n, col: size_ratio, row: data}
