description: Does k-means reach the target of the k-richness layout? (Theorem 5)
measure: recovery
seeds: 5000
sweep:
  cluster_sizes: [[3, 2], [2, 2, 2], [3, 2, 1], [2, 2, 2, 2, 2]]
  variant:
    exact: {algorithm: exact}
    uniform: {seeding: uniform}
    kmeans++: {seeding: kmeans++}
fixed: {data: richness-line}
figure: {x: cluster_sizes, hue: variant}
