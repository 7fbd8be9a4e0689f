# Elfiky, Khan, van de Weijer and Gonzalez: Discriminative Compact Pyramids for Object and Scene
# Recognition, Pattern Recognition 2012. Tables 1 to 7 and Figures 2 to 4. docs/reproduction.md
# explains each interpretation of the paper. Soccer and Flower-17 are not in it: they repeat its
# comparison of early and late fusion.
#
#   snakemake --cores 2 --configfile config/elfiky2012.yaml --config data=DIR

extends: []
datasets: [sports8, scene15, butterflies, voc2007, voc2009, soccer, flower17]
w2c: auto
image_size: 400
enlarge: false

steps:
  # The paper gives no sampling, nor any setting of self-similarity.
  grid: {type: grid, step: 9, bin_sizes: [4, 6, 8, 12]}
  corners: {type: harris_laplace}
  blobs: {type: blobs, threshold: 0.01}
  keypoints: {type: mix, samplers: [grid, corners, blobs], shares: [4, 1, 1]}
  similarity_grid: {type: grid, step: 5, bin_sizes: [1]}

  sift: {type: sift, keypoints: keypoints}
  colour_names: {type: colour_names, keypoints: keypoints, patch: 8, root: true}
  self_similarity: {type: self_similarity, keypoints: similarity_grid, radius: 20, noise: 150}

  # Tables 1, 2, 4 and 7.
  shape_words: {type: kmeans, cue: sift, size: 1000}
  colour_words: {type: kmeans, cue: colour_names, size: 500}
  similarity_words: {type: kmeans, cue: self_similarity, size: 500}
  PS: {type: pyramid, words: shape_words, levels: 2}
  PC: {type: pyramid, words: colour_words, levels: 2}
  PSS: {type: pyramid, words: similarity_words, levels: 2}
  PS_C: {type: ditc, input: PS, size: 1000}
  PC_C: {type: ditc, input: PC, size: 500}
  PSS_C: {type: ditc, input: PSS, size: 500}
  aib: {type: aib, input: PS, size: 1000}
  cell_aib: {type: aib, input: PS, size: 1000, within_cells: true}
  pca: {type: pca, input: PS, size: 500}
  pls: {type: pls, input: PS, size: 500}
  distilled: {type: distilled, input: PS, size: 200}
  compact_words: {type: merged_words, words: [shape_words], size: 48}
  comp_pyr: {type: pyramid, words: compact_words, levels: 2}

  # Table 3.
  dense_sift:
    type: sift
    keypoints:
      type: mix
      samplers: [{type: grid, step: 3, bin_sizes: [2, 3, 4, 6]}, corners, blobs]
      shares: [4, 1, 1]
    root: true
    min_contrast: 0.002
  few_words: {type: kmeans, cue: dense_sift, size: 300}
  level3: {type: pyramid, words: few_words, levels: 3, weighting: halving}

  # Tables 5 and 6.
  opponent_sift: {type: colour_sift, keypoints: keypoints, normalise: whole}
  joined: {type: joined, cues: [sift, colour_names]}
  late_shape_words: {type: kmeans, cue: sift, size: 1000}
  late_colour_words: {type: kmeans, cue: colour_names, size: 300}
  opponent_words: {type: kmeans, cue: opponent_sift, size: 1500, iterations: 10, candidates: 256}
  early_words: {type: kmeans, cue: joined, size: 1500, iterations: 10, candidates: 256}
  shape: {type: pyramid, words: late_shape_words}
  colour: {type: pyramid, words: late_colour_words}
  opponent: {type: pyramid, words: opponent_words}
  early: {type: pyramid, words: early_words}

classifier: {type: svm, C: [10, 3, 100], balanced: false, max_exact: null}

experiments:
  pyramid:
    channels: [PS]
    datasets: &table7 [sports8, scene15, butterflies, voc2007, voc2009]
  ditc:
    channels: [PS_C]
    sweep: {PS_C.size: &sizes [50, 100, 200, 500, 1000, 2000, 5000]}
    datasets: &scenes [sports8, scene15]
  smallest:
    {channels: [PS_C], choose: {PS_C.size: *sizes}, tolerance: 1, against: pyramid, datasets: *scenes}
  # Ours.
  distilled:
    channels: [distilled]
    classifier: {C: [10, 3]}
    sweep: {distilled.size: [50, 200, 1000]}
    datasets: *table7
  # One interpretation of the paper's figures, which leaks test labels.
  leaking_ditc:
    channels: [PS_C]
    classifier: {type: leaking_svm, C: 10, balanced: false, max_exact: null}
    sweep: {PS_C.size: [500, 1000, 5000]}
    datasets: [sports8, scene15, butterflies]

  compact_shape: {channels: [PS_C], datasets: *table7}
  colour_pyramid: {channels: [PC], datasets: &coloured [sports8, butterflies, voc2007, voc2009]}
  compact_colour: {channels: [PC_C], datasets: *coloured}
  similarity_pyramid: {channels: [PSS], datasets: *table7}
  compact_similarity: {channels: [PSS_C], datasets: *table7}
  compact_fusion: {channels: [PS_C, PC_C, PSS_C], classifier: &tuned {weights: tuned}, datasets: *table7}
  fusion: {channels: [PS, PC, PSS], classifier: *tuned, datasets: *table7}

  # PCA and PLS cannot give more values than there are training images.
  pca: {channels: [pca], sweep: {pca.size: &few [50, 100, 200, 500]}, datasets: *scenes}
  pls: {channels: [pls], sweep: {pls.size: *few}, datasets: *scenes}
  # The paper takes no square roots.
  plain_pca: {channels: [pca], set: {pca.root: false}, sweep: {pca.size: *few}, datasets: *scenes}
  plain_pls: {channels: [pls], set: {pls.root: false}, sweep: {pls.size: *few}, datasets: *scenes}
  aib: {channels: [aib], sweep: {aib.size: *sizes}, datasets: *scenes}
  cell_aib: {channels: [cell_aib], sweep: {cell_aib.size: *sizes}, datasets: *scenes}
  # Times 21 cells, these come nearest to the other sizes.
  comp_pyr:
    {channels: [comp_pyr], sweep: {compact_words.size: [2, 5, 10, 24, 48, 95, 238]}, datasets: *scenes}

  level3_pyramid: {channels: [level3], datasets: [voc2007]}
  level3_aib:
    channels: [{type: aib, input: level3, size: 200}]
    # Chosen for DITC, by cross-validation inside trainval.
    classifier: &weighted {type: weighted_svm, C: 0.6, balanced: false}
    datasets: [voc2007]
  level3_ditc:
    {channels: [{type: ditc, input: level3, size: 200}], classifier: *weighted, datasets: [voc2007]}

  shape: {channels: [shape], datasets: &fused [sports8, butterflies, soccer, flower17]}
  colour: {channels: [colour], datasets: *fused}
  opponent_sift: {channels: [opponent], sweep: {opponent.levels: [0, 1, 2]}, datasets: *fused}
  early_fusion:
    channels: [early]
    sweep: {early.levels: [0, 1, 2]}
    choose: {joined.beta: [0.5, 0.35, 0.65, 0.2, 0.8]}
    subsample: 500
    datasets: *fused
  late_fusion@0: {channels: [shape, colour], classifier: *tuned, datasets: *fused}
  late_fusion@1:
    channels: [shape, colour]
    set: {shape.levels: 1, colour.levels: 1}
    classifier: *tuned
    datasets: *fused
  averaged_kernels:
    channels: [shape, colour]
    set: &level2 {shape.levels: 2, colour.levels: 2}
    classifier: {combine: mean}
    datasets: *fused
  product_kernel:
    {channels: [shape, colour], set: *level2, classifier: {combine: product}, datasets: *fused}
  late_fusion@2: {channels: [shape, colour], set: *level2, classifier: *tuned, datasets: *fused}

main: compact_fusion

per_dataset:
  scene15:
    image_size: 640
    steps:
      # Chosen with `score_on: validation`.
      keypoints: {type: grid, step: 5, bin_sizes: [2, 3, 5, 8]}
      sift: {min_contrast: 0.002}
      similarity_words: {size: 1000}
      PSS_C: {size: 1000}
    # The images are grey.
    experiments:
      compact_fusion: {channels: [PS_C, PSS_C], classifier: *tuned}
      fusion: {channels: [PS, PSS], classifier: *tuned}
  butterflies:
    steps:
      # Chosen by cross-validation inside training sets. Butterflies sit at any angle.
      keypoints: {shares: [1, 1, 1]}
      sift: &turning {root: true, upright: false}
      opponent_sift: *turning
      distilled: {classes_a_codebook: 7}
  sports8: &table5_sizes
    steps: {late_shape_words: {size: 800}, opponent_words: {size: 1100}, early_words: {size: 1100}}
  soccer: *table5_sizes
  voc2007: &voc
    image_size: 500
    classifier: {C: [3, 2, 1]}
    # The grid and SIFT's settings were chosen on `train` against `val` of 2007.
    steps:
      grid: {step: 5, bin_sizes: [2, 3, 4, 6]}
      sift: {root: true, min_contrast: 0.002}
      similarity_grid: {step: 7}
      shape_words: {size: 4000, candidates: 256}
      colour_words: {size: 1000}
      similarity_words: {size: 1000}
      PS_C: {size: 15000}
      PC_C: {size: 5000}
      PSS_C: {size: 5000}
  voc2009: *voc

adaptations:
  sift.root: RootSIFT
  colour_sift.root: RootSIFT
  colour_names.root: square roots of colour histograms
  weighted_svm: higher costs for rare classes

claims:
  - text: DITC shortens a pyramid twentyfold with little loss, taken as 2 points
    experiment: compact_shape
    over: pyramid
    by: -2
    datasets: [sports8, scene15, butterflies]
  - text: DITC shortens VOC's pyramid to 15000 with little loss, likewise
    experiment: compact_shape
    over: pyramid
    by: -2
    datasets: [voc2007, voc2009]
  - {text: DITC at 5000 even raises the score, experiment: ditc@5000, over: pyramid, datasets: *scenes}
  - text: DITC at 500 scores as the whole pyramid does, taken as within a point
    experiment: ditc@500
    over: pyramid
    by: -1
    datasets: *scenes
  - {text: AIB loses 2 points already at 5000, experiment: pyramid, over: aib@5000, by: 2, datasets: *scenes}
  - {text: DITC beats AIB at 5000, experiment: ditc@5000, over: aib@5000, datasets: *scenes}
  - {text: DITC beats AIB at 1000, experiment: ditc@1000, over: aib@1000, datasets: *scenes}
  - {text: DITC beats AIB at 500, experiment: ditc@500, over: aib@500, datasets: *scenes}
  - {text: DITC beats AIB at 50, experiment: ditc@50, over: aib@50, datasets: *scenes}
  - {text: DITC beats AIB at 200, experiment: level3_ditc, over: level3_aib, datasets: [voc2007]}
  - text: DITC beats AIB at 200 by 14 points
    experiment: level3_ditc
    over: level3_aib
    by: 14
    datasets: [voc2007]
  # A sweep's first size bears the time of AIB's tree.
  - text: DITC is at least ten times as fast as AIB, at 50
    experiment: ditc@50
    over: aib@50
    measure: speed
    by: 10
    datasets: *scenes
  - {text: DITC beats PCA at 50, experiment: ditc@50, over: plain_pca@50, datasets: *scenes}
  - {text: DITC beats PCA at 500, experiment: ditc@500, over: plain_pca@500, datasets: *scenes}
  - {text: DITC beats PLS at 50, experiment: ditc@50, over: plain_pls@50, datasets: *scenes}
  - {text: DITC beats PLS at 500, experiment: ditc@500, over: plain_pls@500, datasets: *scenes}
  - {text: PyrComp beats CompPyr at 1000, experiment: ditc@1000, over: comp_pyr@48, datasets: *scenes}
  - {text: PyrComp beats CompPyr at 100, experiment: ditc@100, over: comp_pyr@5, datasets: *scenes}
  - text: Late fusion beats early fusion at level 1
    experiment: late_fusion@1
    over: early_fusion@1
    datasets: &tables56 [sports8, butterflies]
  - text: Late fusion beats early fusion at level 2
    experiment: late_fusion@2
    over: early_fusion@2
    datasets: *tables56
  - text: Late fusion beats OpponentSIFT at level 2
    experiment: late_fusion@2
    over: opponent_sift@2
    datasets: *tables56
  - text: Late fusion gains from the pyramid
    experiment: late_fusion@2
    over: late_fusion@0
    datasets: *tables56
  - text: Late fusion beats the product of kernels
    experiment: late_fusion@2
    over: product_kernel
    datasets: *tables56
  - text: Self-similarity's compact pyramid keeps its score, taken as within a point
    experiment: compact_similarity
    over: similarity_pyramid
    by: -1
    datasets: *scenes
  - text: Fusing the compact pyramids beats shape's alone
    experiment: compact_fusion
    over: compact_shape
    datasets: *table7

  - text: AIB within cells loses 2 points already at 5000
    experiment: pyramid
    over: cell_aib@5000
    by: 2
    <<: &other {ours: true, datasets: [scene15]}
  - {text: DITC beats AIB within cells at 5000, experiment: ditc@5000, over: cell_aib@5000, <<: *other}
  - {text: DITC beats AIB within cells at 1000, experiment: ditc@1000, over: cell_aib@1000, <<: *other}
  - {text: DITC beats AIB within cells at 500, experiment: ditc@500, over: cell_aib@500, <<: *other}
  - {text: DITC beats PCA of square roots at 50, experiment: ditc@50, over: pca@50, <<: *other}
  - {text: DITC beats PCA of square roots at 500, experiment: ditc@500, over: pca@500, <<: *other}
  - {text: DITC beats PLS of square roots at 50, experiment: ditc@50, over: pls@50, <<: *other}
  - {text: DITC beats PLS of square roots at 500, experiment: ditc@500, over: pls@500, <<: *other}
  - text: Distilling to 200 values loses at most a point
    experiment: distilled@200
    over: pyramid
    by: -1
    ours: true
    datasets: *table7
  - {text: Distilling beats DITC at 200, experiment: distilled@200, over: ditc@200, <<: *other}

# Further pairs for differences.csv, which has the claims' too.
compare:
  - [ditc@1000, pyramid]
  - [aib@5000, pyramid]
  - [compact_fusion, fusion]
  - [late_fusion@0, early_fusion@0]

figures:
  figure2:
    title: "Figure 2. DITC against AIB"
    kind: size
    experiments: {DITC: ditc, AIB: aib, AIB within cells: cell_aib, Whole pyramid: pyramid}
    datasets: *scenes
  figure3:
    title: "Figure 3. DITC against PLS and PCA"
    kind: size
    experiments:
      DITC: ditc
      PLS: plain_pls
      PCA: plain_pca
      PLS of square roots (ours): pls
      PCA of square roots (ours): pca
      Distilled (ours): distilled
      Whole pyramid: pyramid
    datasets: *scenes
  figure4:
    title: "Figure 4. Compressing after the pyramid (PyrComp) or before it (CompPyr)"
    kind: size
    experiments: {PyrComp: ditc, CompPyr: comp_pyr, Whole pyramid: pyramid}
    datasets: *scenes

tables:
  table1:
    title: "Table 1. Pyramids compressed by AIB"
    columns: [Method, Level]
    rows:
      - {experiment: pyramid, label: "Pyramid", cells: [Pyramid, 2], paper: {sports8: 83.8, scene15: 84.1}}
      - {experiment: aib@5000, label: "AIB to 5000", cells: [AIB, 2], paper: {sports8: 81.5, scene15: 81.7}}
      - {experiment: aib@1000, label: "AIB to 1000", cells: [AIB, 2], paper: {sports8: 79.8, scene15: 80.4}}
      - {experiment: aib@500, label: "AIB to 500", cells: [AIB, 2], paper: {sports8: 78.8, scene15: 78.3}}
      - {experiment: cell_aib@5000, label: "AIB within cells to 5000", cells: [AIB within cells, 2], paper: {sports8: 81.5, scene15: 81.7}, ours: true}
      - {experiment: cell_aib@1000, label: "AIB within cells to 1000", cells: [AIB within cells, 2], paper: {sports8: 79.8, scene15: 80.4}, ours: true}
      - {experiment: cell_aib@500, label: "AIB within cells to 500", cells: [AIB within cells, 2], paper: {sports8: 78.8, scene15: 78.3}, ours: true}
  table2:
    title: "Table 2. Pyramids compressed by DITC"
    columns: [Method, Level]
    rows:
      - {experiment: pyramid, label: "Pyramid", cells: [Pyramid, 2], paper: {sports8: 83.8, scene15: 84.1}}
      - {experiment: ditc@5000, label: "DITC to 5000", cells: [DITC, 2], paper: {sports8: 84.2, scene15: 85.4}}
      - {experiment: ditc@1000, label: "DITC to 1000", cells: [DITC, 2], paper: {sports8: 85.6, scene15: 84.4}}
      - {experiment: ditc@500, label: "DITC to 500", cells: [DITC, 2], paper: {sports8: 84.6, scene15: 84.2}}
      - {experiment: smallest, label: "DITC, the smallest that loses at most a point", cells: ["DITC, losing at most a point", 2], paper: {sports8: null, scene15: null}, ours: true}
      - {experiment: distilled@1000, label: "Distilled to 1000", cells: [Distilled, 2], paper: {sports8: null, scene15: null}, ours: true}
      - {experiment: distilled@200, label: "Distilled to 200", cells: [Distilled, 2], paper: {sports8: null, scene15: null}, ours: true}
  table3:
    title: "Table 3. Each class of VOC 2007, from 25500 bins to 200"
    across: classes
    rows:
      - experiment: level3_pyramid
        label: Pyramid
        paper: {voc2007: 50.9}
        classes:
          {aeroplane: 72.1, bicycle: 54.9, bird: 41.9, boat: 62.6, bottle: 23.9,
           bus: 46.3, car: 71.4, cat: 51.4, chair: 48.8, cow: 37.4,
           diningtable: 46.8, dog: 38.9, horse: 72.1, motorbike: 58.1, person: 80.3,
           pottedplant: 25.4, sheep: 32.4, sofa: 41, train: 70.5, tvmonitor: 43.6}
      - experiment: level3_aib
        label: AIB
        paper: {voc2007: 31.1}
        classes:
          {aeroplane: 53.2, bicycle: 28.3, bird: 24.6, boat: 43.2, bottle: 11.4,
           bus: 27.5, car: 54.2, cat: 29.9, chair: 35.6, cow: 11.1,
           diningtable: 13.9, dog: 21.1, horse: 41.3, motorbike: 32.3, person: 73.3,
           pottedplant: 10.4, sheep: 13.9, sofa: 27.9, train: 40.2, tvmonitor: 27.8}
      - experiment: level3_ditc
        label: DITC
        paper: {voc2007: 45.8}
        classes:
          {aeroplane: 61.4, bicycle: 50.6, bird: 36.5, boat: 49.1, bottle: 20.3,
           bus: 43.9, car: 68.2, cat: 44.1, chair: 47.1, cow: 29.7,
           diningtable: 38.8, dog: 33.4, horse: 69.5, motorbike: 53.6, person: 78.9,
           pottedplant: 23.6, sheep: 22.9, sofa: 37.6, train: 64.3, tvmonitor: 42.3}
  table4:
    title: "Table 4. Compressing before the pyramid, or after it"
    columns: [Method, Level]
    rows:
      - {experiment: pyramid, label: "Pyramid", cells: [Pyramid, 2], paper: {sports8: 83.8, scene15: 84.1}}
      - {experiment: aib@1000, label: "AIB to 1000", cells: [AIB, 2], paper: {sports8: 79.8, scene15: 80.4}}
      - {experiment: comp_pyr@48, label: "CompPyr", cells: [CompPyr, 2], paper: {sports8: 81.9, scene15: 82.1}}
      - {experiment: ditc@1000, label: "PyrComp", cells: [PyrComp, 2], paper: {sports8: 85.6, scene15: 84.4}}
  table5:
    title: "Table 5. Early and late fusion on Sports Events"
    columns: [Method, Level]
    rows:
      - {experiment: shape, label: "Shape, level 0", cells: [Shape, 0], paper: {sports8: 80.6}}
      - {experiment: colour, label: "Colour, level 0", cells: [Colour, 0], paper: {sports8: 53.9}}
      - {experiment: opponent_sift@0, label: "OpponentSIFT, level 0", cells: [OpponentSIFT, 0], paper: {sports8: 82.9}}
      - {experiment: early_fusion@0, label: "Early fusion, level 0", cells: [Early fusion, 0], paper: {sports8: 80.6}}
      - {experiment: late_fusion@0, label: "Late fusion, level 0", cells: [Late fusion, 0], paper: {sports8: 81.8}}
      - {experiment: opponent_sift@1, label: "OpponentSIFT, level 1", cells: [OpponentSIFT, 1], paper: {sports8: 82.3}}
      - {experiment: early_fusion@1, label: "Early fusion, level 1", cells: [Early fusion, 1], paper: {sports8: 80.8}}
      - {experiment: late_fusion@1, label: "Late fusion, level 1", cells: [Late fusion, 1], paper: {sports8: 82.7}}
      - {experiment: opponent_sift@2, label: "OpponentSIFT, level 2", cells: [OpponentSIFT, 2], paper: {sports8: 80.8}}
      - {experiment: early_fusion@2, label: "Early fusion, level 2", cells: [Early fusion, 2], paper: {sports8: 82.7}}
      - {experiment: late_fusion@2, label: "Late fusion, level 2", cells: [Late fusion, 2], paper: {sports8: 84.4}}
      - {experiment: averaged_kernels, label: "Averaged kernels, level 2", cells: [Averaged kernels, 2], paper: {sports8: null}, ours: true}
      - {experiment: product_kernel, label: "Product of kernels, level 2", cells: [Product of kernels, 2], paper: {sports8: null}, ours: true}
  table6:
    title: "Table 6. Early and late fusion on Butterflies"
    columns: [Method, Level]
    rows:
      - {experiment: shape, label: "Shape, level 0", cells: [Shape, 0], paper: {butterflies: 79.4}}
      - {experiment: colour, label: "Colour, level 0", cells: [Colour, 0], paper: {butterflies: 53.3}}
      - {experiment: opponent_sift@0, label: "OpponentSIFT, level 0", cells: [OpponentSIFT, 0], paper: {butterflies: 78.7}}
      - {experiment: early_fusion@0, label: "Early fusion, level 0", cells: [Early fusion, 0], paper: {butterflies: 79.6}}
      - {experiment: late_fusion@0, label: "Late fusion, level 0", cells: [Late fusion, 0], paper: {butterflies: 81.9}}
      - {experiment: opponent_sift@1, label: "OpponentSIFT, level 1", cells: [OpponentSIFT, 1], paper: {butterflies: 79.6}}
      - {experiment: early_fusion@1, label: "Early fusion, level 1", cells: [Early fusion, 1], paper: {butterflies: 81.7}}
      - {experiment: late_fusion@1, label: "Late fusion, level 1", cells: [Late fusion, 1], paper: {butterflies: 84.4}}
      - {experiment: opponent_sift@2, label: "OpponentSIFT, level 2", cells: [OpponentSIFT, 2], paper: {butterflies: 81.0}}
      - {experiment: early_fusion@2, label: "Early fusion, level 2", cells: [Early fusion, 2], paper: {butterflies: 83.3}}
      - {experiment: late_fusion@2, label: "Late fusion, level 2", cells: [Late fusion, 2], paper: {butterflies: 87.9}}
      - {experiment: averaged_kernels, label: "Averaged kernels, level 2", cells: [Averaged kernels, 2], paper: {butterflies: null}, ours: true}
      - {experiment: product_kernel, label: "Product of kernels, level 2", cells: [Product of kernels, 2], paper: {butterflies: null}, ours: true}
  compressors:
    title: "Ours, not in the paper: the compressors side by side"
    across: null
    rows:
      # Also the trivial baseline of distilling, since the SVM's scores can stand for the image.
      - experiment: pyramid
        label: "Pyramid, or its SVM's own scores: one value for each class"
        paper: &all {scene15: null, butterflies: null, voc2007: null}
      - {experiment: compact_shape, label: "DITC, as in Table 7", paper: *all}
      - {experiment: ditc@200, label: "DITC", paper: &scene15 {scene15: null}}
      - {experiment: aib@200, label: "AIB", paper: *scene15}
      - {experiment: pca@200, label: "PCA of square roots", paper: *scene15, ours: true}
      - {experiment: pls@200, label: "PLS of square roots", paper: *scene15, ours: true}
      - {experiment: distilled@1000, label: "Distilled", paper: *all, ours: true}
      - {experiment: distilled@200, label: "Distilled", paper: *all, ours: true}
      - {experiment: distilled@50, label: "Distilled", paper: *all, ours: true}
      - {experiment: leaking_ditc@5000, label: "DITC fitted once", paper: {scene15: 85.4}, ours: true}
      - {experiment: leaking_ditc@1000, label: "DITC fitted once", paper: {scene15: 84.4, butterflies: 89.0}, ours: true}
      - {experiment: leaking_ditc@500, label: "DITC fitted once", paper: {scene15: 84.2}, ours: true}
  fusion_soccer:
    title: "Ours, not in the paper: the grid of Table 5 on Soccer"
    columns: [Method, Level]
    rows:
      - {experiment: shape, label: "Shape, level 0", cells: [Shape, 0], paper: {soccer: null}, ours: true}
      - {experiment: colour, label: "Colour, level 0", cells: [Colour, 0], paper: {soccer: null}, ours: true}
      - {experiment: opponent_sift@0, label: "OpponentSIFT, level 0", cells: [OpponentSIFT, 0], paper: {soccer: null}, ours: true}
      - {experiment: early_fusion@0, label: "Early fusion, level 0", cells: [Early fusion, 0], paper: {soccer: null}, ours: true}
      - {experiment: late_fusion@0, label: "Late fusion, level 0", cells: [Late fusion, 0], paper: {soccer: null}, ours: true}
      - {experiment: opponent_sift@1, label: "OpponentSIFT, level 1", cells: [OpponentSIFT, 1], paper: {soccer: null}, ours: true}
      - {experiment: early_fusion@1, label: "Early fusion, level 1", cells: [Early fusion, 1], paper: {soccer: null}, ours: true}
      - {experiment: late_fusion@1, label: "Late fusion, level 1", cells: [Late fusion, 1], paper: {soccer: null}, ours: true}
      - {experiment: opponent_sift@2, label: "OpponentSIFT, level 2", cells: [OpponentSIFT, 2], paper: {soccer: null}, ours: true}
      - {experiment: early_fusion@2, label: "Early fusion, level 2", cells: [Early fusion, 2], paper: {soccer: null}, ours: true}
      - {experiment: late_fusion@2, label: "Late fusion, level 2", cells: [Late fusion, 2], paper: {soccer: null}, ours: true}
      - {experiment: averaged_kernels, label: "Averaged kernels, level 2", cells: [Averaged kernels, 2], paper: {soccer: null}, ours: true}
      - {experiment: product_kernel, label: "Product of kernels, level 2", cells: [Product of kernels, 2], paper: {soccer: null}, ours: true}
  fusion_flower17:
    title: "Ours, not in the paper: the grid of Table 6 on Flower-17"
    columns: [Method, Level]
    rows:
      - {experiment: shape, label: "Shape, level 0", cells: [Shape, 0], paper: {flower17: null}, ours: true}
      - {experiment: colour, label: "Colour, level 0", cells: [Colour, 0], paper: {flower17: null}, ours: true}
      - {experiment: opponent_sift@0, label: "OpponentSIFT, level 0", cells: [OpponentSIFT, 0], paper: {flower17: null}, ours: true}
      - {experiment: early_fusion@0, label: "Early fusion, level 0", cells: [Early fusion, 0], paper: {flower17: null}, ours: true}
      - {experiment: late_fusion@0, label: "Late fusion, level 0", cells: [Late fusion, 0], paper: {flower17: null}, ours: true}
      - {experiment: opponent_sift@1, label: "OpponentSIFT, level 1", cells: [OpponentSIFT, 1], paper: {flower17: null}, ours: true}
      - {experiment: early_fusion@1, label: "Early fusion, level 1", cells: [Early fusion, 1], paper: {flower17: null}, ours: true}
      - {experiment: late_fusion@1, label: "Late fusion, level 1", cells: [Late fusion, 1], paper: {flower17: null}, ours: true}
      - {experiment: opponent_sift@2, label: "OpponentSIFT, level 2", cells: [OpponentSIFT, 2], paper: {flower17: null}, ours: true}
      - {experiment: early_fusion@2, label: "Early fusion, level 2", cells: [Early fusion, 2], paper: {flower17: null}, ours: true}
      - {experiment: late_fusion@2, label: "Late fusion, level 2", cells: [Late fusion, 2], paper: {flower17: null}, ours: true}
      - {experiment: averaged_kernels, label: "Averaged kernels, level 2", cells: [Averaged kernels, 2], paper: {flower17: null}, ours: true}
      - {experiment: product_kernel, label: "Product of kernels, level 2", cells: [Product of kernels, 2], paper: {flower17: null}, ours: true}
  table7:
    title: "Table 7. Compact pyramids of shape, colour and self-similarity"
    across: methods
    cited:
      sports8: {score: 84.2, size: 6000, source: Wu and Rehg 2009}
      scene15: {score: 84.3, size: 21000, source: Boureau et al. 2010}
      butterflies: {score: 90.6, size: 2000, source: Larlus and Jurie 2009}
      voc2007: {score: 60.5, size: 160000, source: van de Sande et al. 2010}
      voc2009: {score: 64.6, size: 4194000, source: Yang et al. 2010}
    rows:
      - {experiment: pyramid, label: "PS", paper: {sports8: 83.8, scene15: 84.1, butterflies: 89.5, voc2007: 57.4, voc2009: 55.7}}
      - {experiment: compact_shape, label: "PS_C", paper: {sports8: 85.6, scene15: 84.4, butterflies: 89.0, voc2007: 57.2, voc2009: 55.2}}
      - experiment: compact_fusion
        label: "PS_C + PC_C + PSS_C"
        paper: {sports8: 87.1, scene15: 86.7, butterflies: 91.4, voc2007: 59.5, voc2009: 57.6}
      - experiment: colour_pyramid
        label: "PC"
        ours: true
        paper: {sports8: null, butterflies: null, voc2007: null, voc2009: null}
      - experiment: compact_colour
        label: "PC_C"
        ours: true
        paper: {sports8: null, butterflies: null, voc2007: null, voc2009: null}
      - experiment: similarity_pyramid
        label: "PSS"
        ours: true
        paper: {sports8: null, scene15: null, butterflies: null, voc2007: null, voc2009: null}
      - experiment: compact_similarity
        label: "PSS_C"
        ours: true
        paper: {sports8: null, scene15: null, butterflies: null, voc2007: null, voc2009: null}
      - experiment: fusion
        label: "PS + PC + PSS"
        ours: true
        paper: {sports8: null, scene15: null, butterflies: null, voc2007: null, voc2009: null}
