# Searched at each of the rates 0.5, 0.95 and 0.99. Each case changes one thing in n = 100, k = 4, dim = 2.
description: At what gap does a seeding put a seed in every cluster?
measure: seeding-hit
seeds: 2000000
find: {parameter: gap, between: [0.05, 256], rate: 0.95, precision: 0.05}
sweep:
  case:
    usual: {n: 100}
    k = 2: {n: 100, k: 2}
    k = 8: {n: 100, k: 8}
    k = 16: {n: 100, k: 16}
    n = 20: {n: 20}
    n = 1000: {n: 1000}
    ratio 10: {n: 100, size_ratio: 10}
    ratio 30: {n: 100, size_ratio: 30}
    dim = 1: {n: 100, dim: 1}
    dim = 16: {n: 100, dim: 16}
  seeding: [uniform, kmeans++, greedy, maximin]
figure: {x: case, hue: seeding}
