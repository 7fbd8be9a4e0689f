# For small things in large images: `auto`'s network on overlapping tiles, with no favoured middle.

extends: auto

steps:
  network: {foveated: false}
  patch_colours: {spread: 100}

only: [detail]

# The tiles were asked for, so they stay whatever their weight.
experiments:
  detail: {classifier: {least_share: 0.0}}
