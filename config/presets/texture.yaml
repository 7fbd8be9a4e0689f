# For tiles and textures, which have no middle and no upright. Needs no download.
#
# Two Fisher vectors, blind to where a keypoint lies and to quarter turns and mirroring.

extends: []
image_size: 360

steps:
  # Odd bins, whose cells mirror exactly.
  even_grid: {type: grid, step: 13, bin_sizes: [3, 7, 13, 21], symmetric: true}
  unoriented_sift:
    type: unoriented
    cue: {type: sift, keypoints: even_grid, root: true, min_contrast: 0}
  unoriented_statistics: {type: unoriented, cue: {type: colour_statistics, keypoints: even_grid}}
  edge_parts:
    &parts {type: gmm, cue: unoriented_sift, size: 40, components: 46, coordinates: false, samples: 30000, iterations: 10}
  tone_parts: {<<: *parts, cue: unoriented_statistics}
  edges: {type: fisher, mixture: edge_parts, power: 0.4}
  tones: {type: fisher, mixture: tone_parts, power: 0.4}

classifier: {type: svm, C: 10}

experiments:
  texture: {channels: [edges, tones], classifier: {weights: [1.2, 0.8]}}
