# One split of 15 Scenes with the settings that peer_pipeline.py follows.

extends: []
datasets: [scene15]
splits: 1
image_size: 640
enlarge: false

steps:
  sift: {type: sift, keypoints: {type: grid, step: 6, bin_sizes: [4, 6, 8, 10]}}
  words: {type: kmeans, cue: sift, size: 1000, samples: 100000, images: 300, iterations: 20}
  pyramid: {type: pyramid, words: words, levels: 2}

classifier: {type: svm, C: 10, balanced: false}

experiments:
  exact: {channels: [pyramid]}
