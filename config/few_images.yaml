# As probe.yaml, with 5 training images a class. The same images are used, so its cache serves.

extends: probe
datasets: [soccer, flower17, scene15, butterflies, eurosat, kth_tips, elpv]

per_dataset:
  soccer: {split: {train: 5}}
  flower17: {split: {train: 5, test: 25}}
  scene15: {split: {train: 5, test: 35}}
  butterflies: {split: {train: 5, test: 51}}
  eurosat: {split: {train: 5, redraw: true}}
  kth_tips: {split: {train: 5, test: 30}}
  elpv: {split: {train: 5, test: 215}}

tables:
  presets: {title: "The presets against a linear probe, with 5 training images a class"}
