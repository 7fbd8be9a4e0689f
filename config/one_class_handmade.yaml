# What `one_class` puts in the place of a preset without a network: a memory of shape and colour.

extends: []
one_class: true
image_size: 256

steps:
  cells: {type: tiling, divisions: [16], region: 2}
  shape_and_colour:
    type: joined
    cues: [{type: sift, keypoints: cells, root: true}, {type: colour_statistics, keypoints: cells}]
  unusual_patches: {type: patches, cue: shape_and_colour}

classifier: {type: patch_memory}

experiments:
  one_class: {channels: [unusual_patches]}
