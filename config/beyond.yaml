# The presets against the best score that either paper prints for each of its data sets.
#
#   snakemake --cores 2 --configfile config/beyond.yaml --config data=DIR

extends: [fast, deep, best]
datasets: [soccer, flower17, scene15, voc2007, sports8, butterflies, voc2009]
only: [fast, accurate, pretrained, deep, auto, best, detail_preset]

experiments:
  fast: {image_size: 256}
  pretrained: {channels: [pretrained]}
  # These two would take three more hours on the other sets.
  best: {datasets: &small [soccer, flower17, butterflies]}
  detail_preset:
    channels: [whole_image, middle_layers, patch_words, patch_colours, tile_scores]
    classifier: {type: fusion, prior: [0.5, 0.6, 0.3, 0.2, 2], skip_scores: false, least_share: 0.0}
    set: {network.foveated: false, patch_colours.spread: 100}
    datasets: *small

main: accurate

compare:
  - [accurate, fast]
  - [deep, accurate]
  - [deep, pretrained]
  - [auto, deep]
  - [best, auto]
  - [detail_preset, auto]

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
      - {experiment: auto, ours: true, paper: *best}
      - {experiment: best, ours: true, paper: &of_small {soccer: 96, flower17: 93, butterflies: 91.4}}
      - {experiment: detail_preset, label: detail, ours: true, paper: *of_small}

figures:
  cost:
    title: Accuracy against cost
    kind: cost
    experiments:
      fast: fast
      accurate: accurate
      pretrained cue alone: pretrained
      deep: deep
      auto: auto
      best: best
      detail: detail_preset
