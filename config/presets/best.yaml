# `auto`'s network, SigLIP 2, and the classes' names. Downloads 1.6 GB once.

extends: auto

steps:
  second_network: {type: network, model: google/siglip2-base-patch16-224}
  meaning: {type: class_token, network: second_network}
  class_names: {type: class_names, image: meaning}

only: [best]

experiments:
  two_networks:
    channels: [whole_image, middle_layers, patch_words, patch_colours, meaning]
    classifier: &named
      {type: named_svm, names: class_names, loss: squared, weights: [1, 5, 0.8, 0.5, 4]}
  second_first:
    channels: [whole_image, middle_layers, meaning]
    classifier: {<<: *named, weights: [0.3, 1.5, 4]}
  best:
    among: [two_networks, second_first, all_layers, with_colour]
    subsample: 2000
