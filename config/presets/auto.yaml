# The default: a frozen DINOv2 sees the whole image and its central square. Cross-validation adds
# colour, or leaves out the earlier layers, only where that is clearly better.

# `accurate` and `texture` are here to be named by `only`, and are not computed otherwise.
extends: [accurate, texture, pretrained]

steps:
  network: {centre: true, middle_layers: true}
  central_patches: {type: central_tiling, divisions: [16]}
  central_tokens: {type: patch_tokens, network: network, keypoints: central_patches, centre: true}
  central_words: {type: kmeans, cue: central_tokens, size: 32, samples: 20000, iterations: 10}

  centre: {type: pooled_tokens, network: network, centre: true}
  central_parts: {type: vlad, words: central_words}
  middle_layers: {type: middle_layers, network: network}

only: [auto]

experiments:
  all_layers:
    channels: [whole_image, centre, parts, central_parts, middle_layers]
    classifier: {loss: squared, weights: [0.5, 0.5, 0.25, 0.25, 3]}
  last_layer:
    channels: [whole_image, centre]
    classifier: {loss: squared, weights: [0.5, 0.5]}
  with_colour:
    channels: [whole_image, centre, parts_with_colour, central_parts, middle_layers, colours]
    classifier: {loss: squared, weights: [0.5, 0.5, 1, 0.5, 4, 1]}
  auto:
    among: [all_layers, last_layer, with_colour, colour_first]
    subsample: 2000
