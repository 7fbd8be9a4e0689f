# The presets with a network against a frozen DINOv2 with a linear probe, on the same splits.
#
#   snakemake --cores 2 --configfile config/probe.yaml --config data=DIR

extends: [fast, deep, best]
datasets: [soccer, flower17, scene15, butterflies, eurosat, kth_tips, elpv, voc2007]
only: [probe, auto, best]
main: auto

# So that two cores are done in an hour, the sets have one split, and most are sampled.
splits: 1
per_dataset:
  flower17: {split: {train: 15, test: 15, redraw: true}}
  scene15: {split: {train: 20, test: 20}}
  butterflies: {split: {train: 26, test: 30}}
  kth_tips: {split: {train: 10, test: 25}}
  elpv: {split: {train: 100, test: 120}}
  voc2007: {split: {train: 10, test: 10, redraw: true}}

steps:
  probed: {type: pretrained, model: facebook/dinov2-small, centre: true}

experiments:
  fast: {image_size: 256}
  probe:
    channels: [probed]
    classifier:
      {type: logistic, root: false, l1_ratio: 0.01, strengths: [0.1, 0.03, 0.01, 0.003, 0.001, 0.0003]}

baseline: probe
compare:
  - [best, auto]

tables:
  presets:
    title: The presets against a linear probe
    sizes: false
    rows:
      - {experiment: probe}
      - {experiment: auto}
      - {experiment: best}
