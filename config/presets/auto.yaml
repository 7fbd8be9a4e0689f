# The default: one pass of a frozen DINOv2, and no dictionary. The training images decide how much
# each cue counts. Large images that are grey or much alike are also tried as tiles.

# The other presets are here to be named by `only`, and are not computed otherwise.
extends: [accurate, texture, pretrained]

steps:
  network: {foveated: true, middle_layers: true}
  centre: {type: central_tokens, network: network}
  middle_layers: {type: middle_layers, network: network}
  patch_words: {type: random_words, network: network}
  patch_colours: {type: colour_covariance, network: network}

  each_patch: {type: patch_tokens, network: network, keypoints: {type: network_patches, network: network}}
  patch_scores: {type: patch_scores, cue: each_patch}
  tiles: {type: tile_tokens, network: network}
  tile_scores: {type: patch_scores, cue: tiles}

only: [auto]

experiments:
  detail:
    channels: [whole_image, middle_layers, patch_words, patch_colours, tile_scores]
    classifier: {type: fusion, prior: [0.5, 0.6, 0.3, 0.2, 2], skip_scores: false}
  auto:
    channels: [whole_image, centre, middle_layers, patch_words, patch_colours, patch_scores]
    classifier: {type: fusion, prior: [0.5, 0.2, 0.6, 0.3, 0.2, 1]}
    with_tiles: detail
