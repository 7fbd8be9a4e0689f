# What Elfiky et al. leave as future work: DITC on sparse codes, beside the words of their Table 2.
# The codes are locality-constrained linear ones (Wang et al. 2010), from 5 neighbours as there.
#
#   snakemake --cores 2 --configfile config/sparse_codes.yaml --config data=DIR

extends: []
datasets: [scene15, butterflies]
splits: 3
image_size: 400
enlarge: false

steps:
  keypoints: {type: grid, step: 8, bin_sizes: [4, 6, 8]}
  sift: {type: sift, keypoints: keypoints, root: true, min_contrast: 0.002}
  words: {type: kmeans, cue: sift, size: 1000}
  counted: {type: pyramid, words: words, levels: 2}
  compact_counted: {type: ditc, input: counted, size: 1000}

  codes: {type: sparse_codes, words: words, neighbours: 5}
  pooled: {type: pyramid, words: codes, levels: 2, weighting: uniform, pooling: max}
  after: {type: ditc, input: pooled, size: 1000}
  merged_codes: {type: merged_words, words: [codes], size: 48}
  before: {type: pyramid, words: merged_codes, levels: 2, weighting: uniform, pooling: max}

classifier: {type: svm, C: [10, 3, 100], balanced: false}

experiments:
  words: {channels: [counted]}
  words_ditc: {channels: [compact_counted], sweep: {compact_counted.size: &sizes [5000, 1000, 500]}}
  codes: {channels: [{type: cosine, input: pooled}]}
  codes_after: {channels: [{type: cosine, input: after}], sweep: {after.size: *sizes}}
  # Times 21 cells, these come nearest to the other sizes.
  codes_before: {channels: [{type: cosine, input: before}], sweep: {merged_codes.size: [238, 48, 24]}}

main: codes

per_dataset:
  butterflies:
    # As for the paper's tables: butterflies sit at any angle.
    steps:
      grid: {type: grid, step: 9, bin_sizes: [4, 8]}
      keypoints: {type: mix, samplers: [grid, {type: harris_laplace}, {type: blobs, threshold: 0.01}]}
      sift: {upright: false}

claims:
  - {text: DITC at 5000 improves on sparse codes, experiment: codes_after@5000, over: codes}
  - {text: DITC at 1000 improves on sparse codes, experiment: codes_after@1000, over: codes}
  - text: At 1000, DITC on sparse codes beats DITC on words
    experiment: codes_after@1000
    over: words_ditc@1000
  - text: At 1000, DITC after pooling beats DITC before it
    experiment: codes_after@1000
    over: codes_before@48

tables:
  sparse_codes:
    title: "Ours, beside Table 2: DITC on words and on sparse codes"
    rows:
      - {experiment: words, label: Words, ours: true, paper: {scene15: 84.1, butterflies: 89.5}}
      - {experiment: words_ditc@5000, label: "Words, DITC to 5000", ours: true, paper: {scene15: 85.4, butterflies: null}}
      - {experiment: words_ditc@1000, label: "Words, DITC to 1000", ours: true, paper: {scene15: 84.4, butterflies: 89.0}}
      - {experiment: words_ditc@500, label: "Words, DITC to 500", ours: true, paper: {scene15: 84.2, butterflies: null}}
      - {experiment: codes, label: Sparse codes, ours: true}
      - {experiment: codes_after@5000, label: "Codes, DITC after pooling to 5000", ours: true}
      - {experiment: codes_after@1000, label: "Codes, DITC after pooling to 1000", ours: true}
      - {experiment: codes_after@500, label: "Codes, DITC after pooling to 500", ours: true}
      - {experiment: codes_before@238, label: "Codes, DITC before pooling to 238 words", ours: true}
      - {experiment: codes_before@48, label: "Codes, DITC before pooling to 48 words", ours: true}
      - {experiment: codes_before@24, label: "Codes, DITC before pooling to 24 words", ours: true}
