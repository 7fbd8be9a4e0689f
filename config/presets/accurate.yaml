# The most accurate without a download. For any images, grey ones too.
#
# Two Fisher vectors bind shape to colour and favour the likely object. Two more see
# layout and texture everywhere, as scenes need. Cross-validation weighs one pair against the other.

extends: []
image_size: 360

steps:
  grid: {type: grid, step: 8, bin_sizes: [3, 5, 8, 12]}
  middle: {type: mix, samplers: [grid], centre: 0.25}
  object: {type: foreground, keypoints: middle}
  texture_grid: {type: grid, step: 7, bin_sizes: [1]}

  bound:
    type: joined
    cues:
      - {type: sift, keypoints: object, root: true}
      - {type: colour_statistics, keypoints: object}
  opponent_sift: {type: colour_sift, keypoints: object, root: true, normalise: whole}
  sift: {type: sift, keypoints: grid, root: true}
  self_similarity: {type: self_similarity, keypoints: texture_grid, radius: 20}

  bound_parts: {type: gmm, cue: bound, size: 192, components: 94, samples: 80000, iterations: 12}
  colour_edge_parts:
    {type: gmm, cue: opponent_sift, size: 96, components: 94, samples: 60000, iterations: 12}
  shape_parts: {type: gmm, cue: sift, size: 64, samples: 50000, iterations: 12}
  texture_parts:
    {type: gmm, cue: self_similarity, size: 64, components: 30, samples: 50000, iterations: 12}

  shape_with_colour: {type: fisher, mixture: bound_parts, power: 0.3}
  colour_edges: {type: fisher, mixture: colour_edge_parts, power: 0.3}
  layout: {type: fisher, mixture: shape_parts, layout: [3x1]}
  texture: {type: fisher, mixture: texture_parts}

classifier: {type: svm, C: 10}

experiments:
  accurate:
    channels: [shape_with_colour, colour_edges, layout, texture]
    classifier: {weights: tuned, tied: [0, 0, 1, 1]}
