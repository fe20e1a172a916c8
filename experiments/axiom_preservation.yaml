description: How often does k-means keep its answer when the data change as the axioms allow?
measure: preservation
seeds: 2000
sweep:
  transform: [scale, centric, outer, kleinberg]
  lambda: {from: 0.1, to: 1, step: 0.1}
  gap: [-1, 0, 0.5, 2]
fixed: {n: 200, k: 4, algorithm: lloyd, rerun: same-seed}
figure: {x: lambda, hue: transform, col: gap}
