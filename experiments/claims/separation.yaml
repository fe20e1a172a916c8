description: How much of the absolute gap do clusters need to be optimal? (Theorems 23 and 25)
measure: separation
seeds: 1000
sweep:
  gap: {from: 0.02, to: 1.28, num: 7, scale: log}
  size_ratio: [1, 3, 9]
fixed: {data: elongated, n: 20, k: 2, gap_unit: absolute}
