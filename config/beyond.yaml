# The presets against the best score that either paper prints for each of its data sets.
#
#   snakemake --cores 2 --configfile config/beyond.yaml --config data=DIR

extends: [fast, deep]
datasets: [soccer, flower17, scene15, voc2007, sports8, butterflies, voc2009]
only: null

experiments:
  fast: {image_size: 256}
  pretrained: {channels: [pretrained]}

main: accurate

compare:
  - [accurate, fast]
  - [deep, accurate]
  - [deep, pretrained]

tables:
  presets:
    title: "The presets against the papers' best"
    contest: true
    across: null
    rows:
      - experiment: fast
        ours: true
        paper: &best
          soccer: 96
          flower17: 93
          scene15: 86.7
          voc2007: 59.5
          sports8: 87.1
          butterflies: 91.4
          voc2009: 57.6
      - {experiment: accurate, ours: true, paper: *best}
      - {experiment: pretrained, label: pretrained cue alone, ours: true, paper: *best}
      - {experiment: deep, ours: true, paper: *best}

figures:
  cost:
    title: Accuracy against cost
    kind: cost
    experiments: {fast: fast, accurate: accurate, pretrained cue alone: pretrained, deep: deep}
