# `auto`'s cues, SigLIP 2, and the classes' names. Downloads 1.6 GB once.

extends: auto

steps:
  second_network: {type: network, model: google/siglip2-base-patch16-224}
  meaning: {type: class_token, network: second_network}
  class_names: {type: class_names, image: meaning}

only: [best]

experiments:
  best_detail:
    channels: [whole_image, middle_layers, patch_words, patch_colours, meaning, class_names, tile_scores]
    classifier: {type: fusion, prior: [0.5, 0.6, 0.3, 0.2, 1, 0.5, 2], skip_scores: false}
  best:
    channels:
      [whole_image, centre, middle_layers, patch_words, patch_colours, meaning, class_names, patch_scores]
    classifier: {type: fusion, prior: [0.5, 0.2, 0.6, 0.3, 0.2, 1, 0.5, 0.7]}
    with_tiles: best_detail
