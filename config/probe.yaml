# Every preset against a frozen DINOv2 with a linear probe, on the same splits. Needs the extra `deep`.
#
#   snakemake --cores 2 --configfile config/probe.yaml --config data=DIR

extends: [fast, deep, auto]
datasets: [soccer, flower17, scene15, butterflies, eurosat, kth_tips, voc2007]
only: [fast, accurate, texture, probe, float_probe, deep, pretrained, auto]
main: auto

# To save time, the larger sets have fewer splits, and PyTorch does not describe VOC.
per_dataset:
  eurosat: {splits: 1}
  kth_tips: {splits: 3}
  flower17: {splits: 1}
  scene15: {splits: 1, split: {train: 100, test: 60}}

experiments:
  fast: {image_size: 256}
  probe:
    channels: [whole_image]
    classifier: &probe {type: logistic, root: false, l1_ratio: 0.01, strengths: [0.03, 0.01, 0.003, 0.001]}
  float_probe:
    channels: [pretrained]
    classifier: *probe
    datasets: &small [soccer, flower17, scene15, butterflies, eurosat, kth_tips]
  deep: {datasets: *small}

baseline: probe
compare:
  - [auto, float_probe]
  - [auto, deep]
  - [auto, pretrained]
  - [texture, fast]
  - [texture, accurate]

tables:
  presets:
    title: The presets against a linear probe
    sizes: false
    rows:
      - {experiment: fast}
      - {experiment: accurate}
      - {experiment: texture}
      - {experiment: probe, label: "probe, 8 bits"}
      - {experiment: float_probe, label: "probe, floats"}
      - {experiment: deep}
      - {experiment: pretrained}
      - {experiment: auto}
