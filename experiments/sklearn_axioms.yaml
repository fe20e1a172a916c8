description: Which axioms do scikit-learn's KMeans, Ward linkage and Gaussian mixtures keep?
measure: preservation
seeds: 200
sweep:
  estimator:
    KMeans: {algorithm: sklearn.cluster.KMeans}
    Ward: {algorithm: sklearn.cluster.AgglomerativeClustering, estimator_linkage: ward}
    GaussianMixture: {algorithm: sklearn.mixture.GaussianMixture}
  transform: [scale, centric, outer, kleinberg]
  gap: [-0.5, 2]
fixed: {data: gaussian, n: 90, k: 3, lambda: 0.5, reference: output, rerun: same-seed}
figure: {x: transform, hue: estimator, col: gap}
