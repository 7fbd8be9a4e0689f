# A frozen DINOv2 in ONNX Runtime, with colour bound to its patches. Downloads 88 MB once.
#
# Cross-validation puts colour first only where that is clearly better.

extends: []
image_size: 360

steps:
  network: {type: network, model: facebook/dinov2-small}
  patches: {type: tiling, divisions: [16]}
  middle_patches: {type: mix, samplers: [patches], centre: 0.3}
  colour_grid: {type: mix, samplers: [{type: grid, step: 12, bin_sizes: [3, 7]}], centre: 0.3}

  tokens: {type: patch_tokens, network: network, keypoints: patches}
  coloured_tokens:
    type: joined
    cues:
      - {type: patch_tokens, network: network, keypoints: middle_patches}
      - {type: colour_statistics, keypoints: middle_patches}
  local_colour: {type: colour_statistics, keypoints: colour_grid}

  token_words: {type: kmeans, cue: tokens, size: 32, samples: 20000, iterations: 10}
  coloured_words: {type: kmeans, cue: coloured_tokens, size: 32, samples: 20000, iterations: 10}
  colour_parts:
    {type: gmm, cue: local_colour, size: 48, components: 46, coordinates: false, samples: 30000, iterations: 10}

  whole_image: {type: pooled_tokens, network: network}
  parts: {type: vlad, words: token_words}
  parts_with_colour: {type: vlad, words: coloured_words}
  colours: {type: fisher, mixture: colour_parts, power: 0.4}

classifier: {type: svm, C: 10}

only: [pretrained]

experiments:
  network_first:
    channels: [whole_image, parts, parts_with_colour, colours]
    classifier: {loss: squared, C: 3, weights: [1, 0.3, 0.1, 0.1]}
  colour_first:
    channels: [whole_image, parts_with_colour, colours]
    classifier: {loss: squared, weights: [1, 1.5, 1]}
  pretrained: {among: [network_first, colour_first], subsample: 2000}
