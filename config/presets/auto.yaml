# The default: cross-validation chooses among the other presets and their fusions. Without the extra
# `deep` or the network's weights, it chooses among the rest.

extends: [accurate, texture, pretrained]

only: [auto]

experiments:
  network_and_texture:
    channels: [whole_image, parts, edges, tones]
    classifier: {loss: squared, C: 3, weights: [1, 0.3, 0.6, 0.3]}
  all_cues:
    channels: [whole_image, parts_with_colour, colours, shape_with_colour, colour_edges, layout, texture]
    classifier: {loss: squared, weights: [1, 1, 0.5, 1, 1, 0.2, 0.2]}
  all_handmade:
    channels: [shape_with_colour, colour_edges, layout, texture, edges, tones]
    classifier: {loss: squared, weights: [1, 1, 0.5, 0.5, 0.5, 0.5]}
  auto:
    among: [network_and_texture, network_first, colour_first, all_cues, all_handmade, accurate, texture]
    subsample: 2000
