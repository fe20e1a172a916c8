description: How often does a seeding reach every class of three classic data sets?
measure: seeding-hit
seeds: 5000
sweep:
  dataset:
    iris: {data: "sklearn:iris"}
    wine: {data: "sklearn:wine"}
    digits: {data: "sklearn:digits"}
  seeding: [uniform, kmeans++, greedy, maximin]
figure: {x: dataset, hue: seeding}
