# Fernando, Fromont, Muselet and Sebban: Discriminative Feature Fusion for Image Classification,
# CVPR 2012. Tables 1 to 4 and Figure 3. docs/reproduction.md explains each reading of the paper.
#
#   snakemake --cores 2 --configfile config/fernando2012.yaml --config data=DIR

extends: []
datasets: [voc2007, soccer, flower17]
w2c: auto
image_size: 500

steps:
  # The paper gives no sampling. This was chosen with `score_on: validation`.
  grid: {type: grid, step: 10, bin_sizes: [5, 8, 12, 16]}
  corners: {type: harris_laplace}
  blobs: {type: blobs, threshold: 0.01}
  keypoints: {type: mix, samplers: [grid, corners, blobs], shares: [4, 1, 1], centre: 0.25}

  sift: {type: sift, keypoints: keypoints}
  hue: {type: hue, keypoints: keypoints, patch: 8}
  colour_names: {type: colour_names, keypoints: keypoints, patch: 8, root: true}
  pixel_sift: {type: colour_sift, keypoints: keypoints, space: opponent, normalise: whole}
  hsv_sift: {type: colour_sift, keypoints: keypoints, space: hsv}

  shape_words: {type: kmeans, cue: sift, size: 1000}
  hue_words: {type: kmeans, cue: hue, size: 300}
  name_words: {type: kmeans, cue: colour_names, size: 300}
  pixel_words: {type: kmeans, cue: pixel_sift, size: 2000, iterations: 10, candidates: 256}
  hsv_words: {type: kmeans, cue: hsv_sift, size: 2000, iterations: 10, candidates: 256}

  shape: {type: pyramid, words: shape_words}
  hues: {type: pyramid, words: hue_words}
  names: {type: pyramid, words: name_words}
  pixel: {type: pyramid, words: pixel_words}
  hsv: {type: pyramid, words: hsv_words}

  hue_attention: {type: attention, words: shape_words, attend: [hue_words], leave_one_out: true}
  both_attention:
    {type: attention, words: shape_words, attend: [hue_words, name_words], leave_one_out: true}

classifier: {type: svm, C: 1, balanced: false, max_exact: null}

experiments:
  sift: {channels: [shape]}
  hue: {channels: [hues]}
  colour_names: {channels: [names]}
  pixel_sift: {channels: [pixel]}
  hsv_sift: {channels: [hsv], datasets: &both [soccer, flower17]}

  slf_2: {channels: &two [shape, hues]}
  ca_2: {channels: [hue_attention]}
  lrff_2:
    channels: *two
    classifier: &printed
      type: lrff
      root: false
      standardise: false
      l1_ratio: 1
      balanced: false
      bias_in_distance: true
      probability: sigmoid
      C: 1
  improved_lrff_2: {channels: *two, classifier: {type: lrff}}

  slf_3: {channels: &three [shape, hues, names]}
  ca_3: {channels: [both_attention]}
  lrff_3: {channels: *three, classifier: *printed}
  improved_lrff_3: {channels: *three, classifier: {type: lrff}}

  # Table 4. Soccer's are on two cues; see per_dataset.
  lr:
    channels: *three
    classifier: &regression
      {type: logistic, root: false, standardise: false, l1_ratio: 1, balanced: false}
    datasets: *both
  msik: {channels: *three, datasets: *both}
  cpk: {channels: *three, classifier: {<<: *printed, kernel: cpk}, datasets: *both}
  icsk: {channels: *three, classifier: {<<: *printed, kernel: icsk}, datasets: *both}
  lrmk: {channels: *three, classifier: *printed, datasets: *both}
  mkl: {channels: *three, classifier: {weights: tuned, tied: [0, 1, 1]}, datasets: *both}
  improved_lr: {channels: *three, classifier: {type: logistic}, datasets: *both}
  improved_cpk: {channels: *three, classifier: {type: lrff, kernel: cpk}, datasets: *both}
  improved_icsk: {channels: *three, classifier: {type: lrff, kernel: icsk}, datasets: *both}
  improved_lrmk: {channels: *three, classifier: {type: lrff}, datasets: *both}

  slf_4: {channels: &four [shape, hues, names, pixel]}
  lrff_4: {channels: *four, classifier: *printed}
  improved_lrff_4: {channels: *four, classifier: {type: lrff}}
  tuned_slf_4: {channels: *four, classifier: {C: [1, 10], weights: tuned}}

main: slf_4

per_dataset:
  soccer:
    steps:
      # SIFT validates best here on a finer grid.
      grid: {step: 5, bin_sizes: [3, 4, 6, 8]}
      shape_words: {size: 400}
      pixel_words: {size: 1000}
      hsv_words: {size: 1000}
    experiments:
      lr: {channels: *two, classifier: *regression}
      msik: {channels: *two}
      cpk: {channels: *two, classifier: {<<: *printed, kernel: cpk}}
      icsk: {channels: *two, classifier: {<<: *printed, kernel: icsk}}
      lrmk: {channels: *two, classifier: *printed}
      mkl: {channels: *two, classifier: {weights: tuned}}
      improved_lr: {channels: *two, classifier: {type: logistic}}
      improved_cpk: {channels: *two, classifier: {type: lrff, kernel: cpk}}
      improved_icsk: {channels: *two, classifier: {type: lrff, kernel: icsk}}
      improved_lrmk: {channels: *two, classifier: {type: lrff}}
  voc2007:
    enlarge: false
    steps:
      # VOC's objects lie anywhere, and are often small.
      grid: {step: 7, bin_sizes: [3, 5, 8]}
      keypoints: {centre: null}
      sift: {root: true, min_contrast: 0.002}
      pixel_sift: {space: c, normalise: blocks, root: true, min_contrast: 0.002}
      hue_words: {size: 400}
      pixel_words: {size: 4000}

# The paper's claims, each as a pair whose first should score higher.
compare:
  - [lrff_2, slf_2]
  - [lrff_3, slf_3]
  - [lrff_4, slf_4]
  - [lrff_2, ca_2]
  - [lrff_3, ca_3]
  - [ca_2, slf_2]
  - [ca_3, slf_3]
  - [slf_2, sift]
  - [colour_names, sift]
  - [lrff_4, lrff_2]
  - [lrmk, lr]
  - [lrmk, msik]
  - [lrmk, cpk]
  - [lrmk, icsk]
  - [lrmk, mkl]
  - [improved_lrff_4, lrff_4]
  - [improved_lrff_4, slf_4]
  - [improved_lrmk, improved_lr]

figures:
  figure3:
    title: "Figure 3. Learned weights of some Flower-17 classes, on shape and hue words"
    kind: weights
    experiments: {As printed: lrff_2, Improved: improved_lrff_2}
    datasets: [flower17]

tables:
  table1:
    title: "Table 1. PASCAL VOC 2007"
    metric: accuracy
    rows:
      - {experiment: sift, label: "Shape: SIFT", paper: {voc2007: 43.13}}
      - {experiment: hue, label: "Colour: hue", paper: {voc2007: 21.44}}
      - {experiment: colour_names, label: "Colour: names", paper: {voc2007: 21.44}}
      - {experiment: pixel_sift, label: "Pixel level: C-SIFT", paper: {voc2007: 46.81}}
      - {experiment: slf_2, label: "Late fusion: SIFT + hue", paper: {voc2007: 43.18}}
      - {experiment: ca_2, label: "Color Attention: SIFT + hue", paper: {voc2007: 49.15}}
      - {experiment: lrff_2, label: "LRFF: SIFT + hue", paper: {voc2007: 50.19}}
      - {experiment: slf_3, label: "Late fusion: SIFT + hue + names", paper: {voc2007: 44.84}}
      - {experiment: ca_3, label: "Color Attention: SIFT + hue + names", paper: {voc2007: 50.25}}
      - {experiment: lrff_3, label: "LRFF: SIFT + hue + names", paper: {voc2007: 51.99}}
      - {experiment: slf_4, label: "Late fusion: three cues + C-SIFT", paper: {voc2007: 47.04}}
      - {experiment: lrff_4, label: "LRFF: three cues + C-SIFT", paper: {voc2007: 53.81}}
      - {experiment: improved_lrff_2, label: "Improved LRFF: SIFT + hue", paper: {voc2007: null}, ours: true}
      - {experiment: improved_lrff_3, label: "Improved LRFF: SIFT + hue + names", paper: {voc2007: null}, ours: true}
      - {experiment: improved_lrff_4, label: "Improved LRFF: three cues + C-SIFT", paper: {voc2007: null}, ours: true}
      - {experiment: tuned_slf_4, label: "Tuned late fusion: three cues + C-SIFT", paper: {voc2007: null}, ours: true}
  table2:
    title: "Table 2. Soccer"
    metric: accuracy
    rows:
      - {experiment: sift, label: "Shape: SIFT", paper: {soccer: 49}}
      - {experiment: hue, label: "Colour: hue", paper: {soccer: 68}}
      - {experiment: colour_names, label: "Colour: names", paper: {soccer: 71}}
      - {experiment: hsv_sift, label: "Pixel level: HSV-SIFT", paper: {soccer: 72}}
      - {experiment: pixel_sift, label: "Pixel level: OpponentSIFT", paper: {soccer: 84}}
      - {experiment: slf_2, label: "Late fusion: SIFT + hue", paper: {soccer: 79}}
      - {experiment: ca_2, label: "Color Attention: SIFT + hue", paper: {soccer: 82}}
      - {experiment: lrff_2, label: "LRFF: SIFT + hue", paper: {soccer: 86}}
      - {experiment: slf_3, label: "Late fusion: SIFT + hue + names", paper: {soccer: 88}}
      - {experiment: ca_3, label: "Color Attention: SIFT + hue + names", paper: {soccer: 92}}
      - {experiment: lrff_3, label: "LRFF: SIFT + hue + names", paper: {soccer: 94}}
      - {experiment: slf_4, label: "Late fusion: three cues + OpponentSIFT", paper: {soccer: 91}}
      - {experiment: lrff_4, label: "LRFF: three cues + OpponentSIFT", paper: {soccer: 96}}
      - {experiment: improved_lrff_2, label: "Improved LRFF: SIFT + hue", paper: {soccer: null}, ours: true}
      - {experiment: improved_lrff_3, label: "Improved LRFF: SIFT + hue + names", paper: {soccer: null}, ours: true}
      - {experiment: improved_lrff_4, label: "Improved LRFF: three cues + OpponentSIFT", paper: {soccer: null}, ours: true}
      - {experiment: tuned_slf_4, label: "Tuned late fusion: three cues + OpponentSIFT", paper: {soccer: null}, ours: true}
  table3:
    title: "Table 3. Flower-17"
    metric: accuracy
    rows:
      - {experiment: sift, label: "Shape: SIFT", paper: {flower17: 60}}
      - {experiment: hue, label: "Colour: hue", paper: {flower17: 48}}
      - {experiment: colour_names, label: "Colour: names", paper: {flower17: 62}}
      - {experiment: pixel_sift, label: "Pixel level: OpponentSIFT", paper: {flower17: 80}}
      - {experiment: hsv_sift, label: "Pixel level: HSV-SIFT", paper: {flower17: 78}}
      - {experiment: slf_2, label: "Late fusion: SIFT + hue", paper: {flower17: 81}}
      - {experiment: ca_2, label: "Color Attention: SIFT + hue", paper: {flower17: 84}}
      - {experiment: lrff_2, label: "LRFF: SIFT + hue", paper: {flower17: 85}}
      - {experiment: slf_3, label: "Late fusion: SIFT + hue + names", paper: {flower17: 86}}
      - {experiment: ca_3, label: "Color Attention: SIFT + hue + names", paper: {flower17: 88}}
      - {experiment: lrff_3, label: "LRFF: SIFT + hue + names", paper: {flower17: 91}}
      - {experiment: slf_4, label: "Late fusion: three cues + OpponentSIFT", paper: {flower17: 87}}
      - {experiment: lrff_4, label: "LRFF: three cues + OpponentSIFT", paper: {flower17: 93}}
      - {experiment: improved_lrff_2, label: "Improved LRFF: SIFT + hue", paper: {flower17: null}, ours: true}
      - {experiment: improved_lrff_3, label: "Improved LRFF: SIFT + hue + names", paper: {flower17: null}, ours: true}
      - {experiment: improved_lrff_4, label: "Improved LRFF: three cues + OpponentSIFT", paper: {flower17: null}, ours: true}
      - {experiment: tuned_slf_4, label: "Tuned late fusion: three cues + OpponentSIFT", paper: {flower17: null}, ours: true}
  table4:
    title: "Table 4. Kernels, on two cues for Soccer and three for Flower-17"
    metric: accuracy
    rows:
      - {experiment: lr, label: "LR", paper: {soccer: 72, flower17: 78}}
      - {experiment: msik, label: "MSIK", paper: {soccer: 79, flower17: 86}}
      - {experiment: cpk, label: "CPK", paper: {soccer: 77, flower17: 88}}
      - {experiment: icsk, label: "ICSK", paper: {soccer: 84, flower17: 90}}
      - {experiment: mkl, label: "MKL", paper: {soccer: 80, flower17: 88}}
      - {experiment: lrmk, label: "LRMK", paper: {soccer: 86, flower17: 91}}
      - {experiment: improved_lr, label: "Improved LR", paper: {soccer: null, flower17: null}, ours: true}
      - {experiment: improved_cpk, label: "Improved CPK", paper: {soccer: null, flower17: null}, ours: true}
      - {experiment: improved_icsk, label: "Improved ICSK", paper: {soccer: null, flower17: null}, ours: true}
      - {experiment: improved_lrmk, label: "Improved LRMK", paper: {soccer: null, flower17: null}, ours: true}
