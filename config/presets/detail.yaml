# For small things in large images: `auto`'s network on overlapping tiles, with no favoured middle.

extends: auto

steps:
  network: {foveated: false}
  patch_colours: {spread: 100}

only: [detail]
