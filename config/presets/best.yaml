# `auto`'s cues, SigLIP 2, and the classes' names. Downloads 1.6 GB once.

extends: auto

steps:
  second_network: {type: network, model: google/siglip2-base-patch16-224, middle_layers: true}
  meaning: {type: class_token, network: second_network}
  class_names: {type: class_names, image: meaning}
  second_centre: {type: central_tokens, network: second_network, spread: 0.5}
  second_layers: {type: middle_layers, network: second_network}
  second_patches:
    type: patch_tokens
    network: second_network
    keypoints: {type: network_patches, network: second_network}
  second_scores: {type: patch_scores, cue: second_patches}

only: [best]

experiments:
  best_detail:
    channels: [whole_image, middle_layers, patch_words, patch_colours, tile_scores,
               meaning, second_layers, class_names]
    classifier:
      type: fusion
      prior: [0.5, 0.6, 0.3, 0.2, 2,
              1, 0.6, 0.5]
      skip_scores: false
  best:
    channels: [whole_image, centre, middle_layers, patch_words, patch_colours, patch_scores,
               meaning, second_centre, second_layers, class_names, second_scores]
    classifier:
      type: fusion
      prior: [0.5, 0.2, 0.6, 0.3, 0.2, 0.7,
              1, 0.3, 0.6, 0.5, 0.7]
    with_tiles: best_detail
