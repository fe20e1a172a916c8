# Noise is a share of n. With four equal clusters the paper's 1 : 3.56 of the smallest is 0.07.
description: How does noise lower the hit rate, with and without trimming?
measure: seeding-hit
seeds: 10000
record: [hit]
sweep:
  layout: [line, grid]
  gap: [2, 8, 32]
  seeder:
    kmeans++: {seeding: kmeans++}
    greedy: {seeding: greedy}
    trimmed 5%: {seeding: trimmed, trim: 0.05}
    trimmed 15%: {seeding: trimmed, trim: 0.15}
  noise: [0, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2]
fixed: {n: 400, k: 4}
figure: {x: noise, hue: seeder, col: gap, row: layout}
