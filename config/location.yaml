# Finding objects in VOC 2007. Needs its Annotations folder.
#
#   snakemake results/location/tables/{evidence,windows,kernel_windows}.md --cores 2 \
#     --configfile config/location.yaml --config data=DIR

extends: [accurate, pretrained]
datasets: [voc2007]
only: [accurate, pretrained, window, compact_window]
main: pretrained

steps:
  window_sift:
    {type: sift, keypoints: {type: grid, step: 6, bin_sizes: [3, 6]}, root: true, min_contrast: 0.002}
  window_words: {type: kmeans, cue: window_sift, size: 500}
  window_pyramid: {type: pyramid, words: window_words, levels: 2}
  compact_pyramid: {type: ditc, input: window_pyramid, size: 500}

experiments:
  # C was chosen for the whole pyramid, with `score_on: validation`.
  window: {channels: [window_pyramid], classifier: {C: 3}}
  compact_window:
    {channels: [compact_pyramid], classifier: {C: 3}, sweep: {compact_pyramid.size: [2000, 500, 100]}}

locations:
  evidence:
    title: Boxes from image labels alone
    method: evidence
    experiments: {pretrained: pretrained, accurate: accurate}
  windows:
    title: "Ours, the future work of Elfiky et al.: sub-window search on compact pyramids"
    method: windows
    experiments:
      Whole pyramid: window
      DITC to 2000: compact_window@2000
      DITC to 500: compact_window@500
  kernel_windows:
    title: "Ours: the same under the intersection kernel"
    method: kernel_windows
    experiments:
      Whole pyramid: window
      DITC to 500: compact_window@500
      DITC to 100: compact_window@100
