description: Which algorithm keeps its answer under which transform?
measure: preservation
seeds: 500
record: [preserved, control]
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
  transform: [scale, centric, motion, outer, inner, kleinberg, subgroups]
  separation:
    overlapping: {gap: -0.5}
    variational: {gap_unit: variational, gap: 1.2}
fixed: {data: gaussian, n: 15, k: 3, lambda: 0.3, reference: output, rerun: same-seed}
figure: {x: transform, y: clusterer, col: separation}
