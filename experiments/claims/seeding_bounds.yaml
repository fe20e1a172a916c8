# `axiomsweep check` judges the bounds in this cube.
description: Do the bounds on seeding hold on separated balls and on variational data?
measure: seeding-hit
seeds: 20000
sweep:
  gap: [1.01, 2, 4]
  seeding: [uniform, kmeans++, residual]
  gap_unit: [radius, variational]
  size_ratio: [1, 8]
fixed: {n: 30, k: 4}
figure: {x: gap, hue: seeding, col: gap_unit, row: size_ratio}
