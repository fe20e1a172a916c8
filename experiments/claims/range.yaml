description: Which transforms does the range algorithm survive on separable data? (Wide gaps, as reconstructed)
measure: preservation
seeds: 2000
sweep:
  transform: [scale, relative, excess, subgroups]
  separation:
    variational: {criterion: variational, gap_unit: variational}
    residual: {criterion: residual, gap_unit: residual}
fixed: {data: gaussian, cluster_sizes: [10, 10], gap: 1.2, algorithm: range-k, k_max: 4, lambda: 0.05}
figure: {x: transform, hue: separation}
