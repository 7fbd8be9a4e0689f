# As probe.yaml, with 5 training images a class. All the others are tested.

extends: probe
datasets: [soccer, butterflies, eurosat, kth_tips]
split: {train: 5, redraw: true}
splits: 1

tables:
  presets: {title: "The presets against a linear probe, with 5 training images a class"}
