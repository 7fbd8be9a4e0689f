# What `one_class` puts in the place of a preset: a memory of a network's patch tokens.

extends: []
one_class: true
image_size: 360

steps:
  # As in `auto`, so that what `suggest` has described serves here too.
  network: {type: network, model: facebook/dinov2-small, foveated: true, middle_layers: true}
  tokens: {type: patch_tokens, network: network, keypoints: {type: network_patches, network: network}}
  unusual_patches: {type: patches, cue: tokens}
  tiles: {type: tile_tokens, network: network}

classifier: {type: patch_memory}

experiments:
  tiled: {channels: [unusual_patches, tiles]}
  one_class: {channels: [unusual_patches], with_tiles: tiled}
