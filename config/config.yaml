# The default run: each cue, their late fusion, the pyramid and the compact pyramid.
# config/README.md explains every key.

image_size: 400

steps:
  grid: {type: grid, step: 8}
  corners: {type: harris_laplace}
  blobs: {type: blobs}
  # By count the grid would drown the interest points, which lie on the objects.
  keypoints: {type: mix, samplers: [grid, corners, blobs]}

  sift: {type: sift, keypoints: keypoints, root: true}
  hue: {type: hue, keypoints: keypoints}
  colour_names: {type: colour_names, keypoints: keypoints}

  shape_words: {type: kmeans, cue: sift, size: 400, samples: 50000}
  hue_words: {type: kmeans, cue: hue, size: 300, samples: 50000}
  name_words: {type: kmeans, cue: colour_names, size: 300, samples: 50000}

  shape: {type: pyramid, words: shape_words}
  hues: {type: pyramid, words: hue_words}
  names: {type: pyramid, words: name_words}

  shape_pyramid: {type: pyramid, words: shape_words, levels: 2}
  hue_pyramid: {type: pyramid, words: hue_words, levels: 2}
  name_pyramid: {type: pyramid, words: name_words, levels: 2}

  compact_shape: {type: ditc, input: shape_pyramid, size: 200}
  compact_hues: {type: ditc, input: hue_pyramid, size: 150}
  compact_names: {type: ditc, input: name_pyramid, size: 150}

classifier: {type: svm, C: [10, 1, 100]}

main: late_fusion

experiments:
  sift: {channels: [shape]}
  hue: {channels: [hues]}
  colour_names: {channels: [names]}
  late_fusion: {channels: [shape, hues, names]}
  pyramid: {channels: [shape_pyramid, hue_pyramid, name_pyramid]}
  compact_pyramid: {channels: [compact_shape, compact_hues, compact_names]}
