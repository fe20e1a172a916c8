description: Which algorithm reaches the target of the k-richness layout?
measure: recovery
seeds: 500
record: [recovered]
sweep:
  clusterer:
    exact: {algorithm: exact}
    lloyd: {algorithm: lloyd}
    lloyd, 10 restarts: {algorithm: lloyd, restarts: 10}
    incremental: {algorithm: incremental}
    sequential: {algorithm: sequential}
    candidates: {algorithm: candidates}
    linkage-k: {algorithm: linkage-k}
    linkage-distance: {algorithm: linkage-distance, cutoff: 1.0}
    linkage-scale: {algorithm: linkage-scale, cutoff: 0.2}
    threshold: {algorithm: threshold}
    elbow: {algorithm: elbow}
    range-k: {algorithm: range-k}
    KMeans: {algorithm: sklearn.cluster.KMeans}
    Ward: {algorithm: sklearn.cluster.AgglomerativeClustering}
    GaussianMixture: {algorithm: sklearn.mixture.GaussianMixture}
  cluster_sizes: [[5, 5], [9, 1], [2, 2, 2], [6, 3, 1], [2, 2, 2, 2, 2]]
fixed: {data: richness-line}
figure: {x: cluster_sizes, y: clusterer}
