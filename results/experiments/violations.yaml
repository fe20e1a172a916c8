description: How often does a Kleinberg transform overturn the exact optimum?
measure: preservation
seeds: 4000
record: [preserved, control]
sweep:
  sizes:
    6 + 6: {cluster_sizes: [6, 6]}
    10 + 2: {cluster_sizes: [10, 2]}
    4 + 3 + 3: {cluster_sizes: [4, 3, 3]}
    6 + 2 + 2: {cluster_sizes: [6, 2, 2]}
    3 + 2 + 2 + 2: {cluster_sizes: [3, 2, 2, 2]}
  data: [gaussian, two-lump]
  transform: [inner, subgroups, worst-case]
  gap: {from: 0.1, to: 1, step: 0.1}
fixed: {gap_unit: variational, algorithm: exact, lambda: 0.05}
figure: {x: gap, hue: transform, col: sizes, row: data, miss: true}
