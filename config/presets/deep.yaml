# `accurate` fused with a pretrained network. Downloads 88 MB once.

extends: accurate

steps:
  pretrained: {type: pretrained, model: facebook/dinov2-small}

only: [deep]

experiments:
  deep:
    channels: [pretrained, shape_with_colour, colour_edges, layout, texture]
    classifier: {weights: tuned, tied: [0, 1, 1, 2, 2]}
