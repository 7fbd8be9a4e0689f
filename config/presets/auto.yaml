# The default: one pass of a frozen DINOv2, and no dictionary. Cross-validation gives colour more
# weight, or keeps to the last layer, only where that is clearly better.

# The other presets are here to be named by `only`, and are not computed otherwise.
extends: [accurate, texture, pretrained]

steps:
  network: {foveated: true, middle_layers: true}
  middle_layers: {type: middle_layers, network: network}
  patch_words: {type: random_words, network: network}
  patch_colours: {type: colour_covariance, network: network}

only: [auto]

experiments:
  all_layers:
    channels: [whole_image, middle_layers, patch_words, patch_colours]
    classifier: {loss: squared, weights: [1, 5, 0.8, 0.5]}
  last_layer:
    channels: [whole_image]
    classifier: {loss: squared}
  with_colour:
    channels: [whole_image, middle_layers, patch_words, patch_colours]
    classifier: {loss: squared, weights: [1, 5, 0.8, 1.5]}
  auto:
    among: [all_layers, last_layer, with_colour]
    subsample: 2000
