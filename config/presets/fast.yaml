# Two small Fisher vectors on one sparse grid. For any images, grey ones too.

extends: []
image_size: 256

steps:
  fast_grid: {type: grid, step: 7, bin_sizes: [3, 5, 8]}
  fast_middle: {type: mix, samplers: [fast_grid], centre: 0.3}
  fast_sift: {type: sift, keypoints: fast_middle, root: true}
  fast_statistics: {type: colour_statistics, keypoints: fast_middle}
  fast_shape_parts: {type: gmm, cue: fast_sift, size: 48, components: 46, samples: 50000}
  fast_colour_parts: {type: gmm, cue: fast_statistics, size: 48, components: 46, samples: 50000}
  fast_shape: {type: fisher, mixture: fast_shape_parts, power: 0.4}
  fast_colour: {type: fisher, mixture: fast_colour_parts, power: 0.4}

classifier: {type: svm, C: 10}

experiments:
  fast:
    channels: [fast_shape, fast_colour]
    classifier: {weights: tuned}
