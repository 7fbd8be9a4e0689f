# Elfiky, Khan, van de Weijer and Gonzalez: Discriminative Compact Pyramids for Object and Scene
# Recognition, Pattern Recognition 2012. Tables 1 to 7 and Figures 2 to 4. docs/reproduction.md
# explains each reading of the paper. Soccer and Flower-17 are not in it: they repeat its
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
  pca: {type: pca, input: PS, size: 500}
  pls: {type: pls, input: PS, size: 500}
  compact_words: {type: merged_words, words: [shape_words], size: 48}
  comp_pyr: {type: pyramid, words: compact_words, levels: 2}

  # Table 3.
  few_words: {type: kmeans, cue: sift, size: 300}
  level3: {type: pyramid, words: few_words, levels: 3}

  # Tables 5 and 6.
  opponent_sift: {type: colour_sift, keypoints: keypoints, normalise: whole}
  joined: {type: joined, cues: [sift, colour_names]}
  late_shape_words: {type: kmeans, cue: sift, size: 1000}
  late_colour_words: {type: kmeans, cue: colour_names, size: 300}
  opponent_words: {type: kmeans, cue: opponent_sift, size: 1500, iterations: 10}
  early_words: {type: kmeans, cue: joined, size: 1500, iterations: 10}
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

  compact_shape: {channels: [PS_C], datasets: *table7}
  colour_pyramid: {channels: [PC], datasets: &coloured [sports8, butterflies, voc2007, voc2009]}
  compact_colour: {channels: [PC_C], datasets: *coloured}
  similarity_pyramid: {channels: [PSS], datasets: *table7}
  compact_similarity: {channels: [PSS_C], datasets: *table7}
  compact_fusion: {channels: [PS_C, PC_C, PSS_C], classifier: &tuned {weights: tuned}, datasets: *table7}
  fusion: {channels: [PS, PC, PSS], classifier: *tuned, datasets: *table7}

  # PCA and PLS cannot give more values than there are training images.
  pca: {channels: [pca], sweep: {pca.size: [50, 100, 200, 500]}, datasets: *scenes}
  pls: {channels: [pls], sweep: {pls.size: [50, 100, 200, 500]}, datasets: *scenes}
  aib: {channels: [aib], sweep: {aib.size: *sizes}, datasets: *scenes}
  # Times 21 cells, these come nearest to the other sizes.
  comp_pyr:
    {channels: [comp_pyr], sweep: {compact_words.size: [2, 5, 10, 24, 48, 95, 238]}, datasets: *scenes}

  level3_pyramid: {channels: [level3], datasets: [voc2007]}
  level3_aib: {channels: [{type: aib, input: level3, size: 200}], datasets: [voc2007]}
  level3_ditc: {channels: [{type: ditc, input: level3, size: 200}], datasets: [voc2007]}

  shape: {channels: [shape], datasets: &fused [sports8, butterflies, soccer, flower17]}
  colour: {channels: [colour], datasets: *fused}
  opponent_sift: {channels: [opponent], sweep: {opponent.levels: [0, 1, 2]}, datasets: *fused}
  early_fusion:
    channels: [early]
    sweep: {early.levels: [0, 1, 2]}
    choose: {joined.beta: [0.5, 0.35, 0.65]}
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
  sports8: &table5_sizes
    steps: {late_shape_words: {size: 800}, opponent_words: {size: 1100}, early_words: {size: 1100}}
  soccer: *table5_sizes
  voc2007: &voc
    image_size: 500
    steps:
      grid: {step: 6, bin_sizes: [4, 6, 8, 10]}
      shape_words: {size: 4000}
      colour_words: {size: 1000}
      similarity_words: {size: 1000}
      PS_C: {size: 15000}
      PC_C: {size: 5000}
      PSS_C: {size: 5000}
  voc2009: *voc

# The paper's claims, each as a pair whose first should score higher, or no lower.
compare:
  - [ditc@5000, pyramid]
  - [ditc@1000, pyramid]
  - [ditc@500, pyramid]
  - [aib@5000, pyramid]
  - [ditc@5000, aib@5000]
  - [ditc@1000, aib@1000]
  - [ditc@500, aib@500]
  - [ditc@50, aib@50]
  - [ditc@50, pca@50]
  - [ditc@50, pls@50]
  - [ditc@500, pca@500]
  - [ditc@500, pls@500]
  - [ditc@1000, comp_pyr@48]
  - [ditc@100, comp_pyr@5]
  - [level3_ditc, level3_aib]
  - [compact_shape, pyramid]
  - [compact_similarity, similarity_pyramid]
  - [compact_fusion, compact_shape]
  - [compact_fusion, fusion]
  - [late_fusion@0, early_fusion@0]
  - [late_fusion@1, early_fusion@1]
  - [late_fusion@2, early_fusion@2]
  - [late_fusion@2, opponent_sift@2]
  - [late_fusion@2, product_kernel]

figures:
  figure2:
    title: "Figure 2. DITC against AIB"
    kind: size
    experiments: {DITC: ditc, AIB: aib, Whole pyramid: pyramid}
    datasets: *scenes
  figure3:
    title: "Figure 3. DITC against PLS and PCA"
    kind: size
    experiments: {DITC: ditc, PLS: pls, PCA: pca, Whole pyramid: pyramid}
    datasets: *scenes
  figure4:
    title: "Figure 4. Compressing after the pyramid (PyrComp) or before it (CompPyr)"
    kind: size
    experiments: {PyrComp: ditc, CompPyr: comp_pyr, Whole pyramid: pyramid}
    datasets: *scenes

tables:
  table1:
    title: "Table 1. Pyramids compressed by AIB"
    rows:
      - {experiment: pyramid, label: "Pyramid", paper: {sports8: 83.8, scene15: 84.1}}
      - {experiment: aib@5000, label: "AIB", paper: {sports8: 81.5, scene15: 81.7}}
      - {experiment: aib@1000, label: "AIB", paper: {sports8: 79.8, scene15: 80.4}}
      - {experiment: aib@500, label: "AIB", paper: {sports8: 78.8, scene15: 78.3}}
  table2:
    title: "Table 2. Pyramids compressed by DITC"
    rows:
      - {experiment: pyramid, label: "Pyramid", paper: {sports8: 83.8, scene15: 84.1}}
      - {experiment: ditc@5000, label: "DITC", paper: {sports8: 84.2, scene15: 85.4}}
      - {experiment: ditc@1000, label: "DITC", paper: {sports8: 85.6, scene15: 84.4}}
      - {experiment: ditc@500, label: "DITC", paper: {sports8: 84.6, scene15: 84.2}}
      - {experiment: smallest, label: "DITC, the smallest that loses at most a point", paper: {sports8: null, scene15: null}, ours: true}
  table3:
    title: "Table 3. Average precision on VOC 2007, from 25500 bins to 200"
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
    rows:
      - {experiment: pyramid, label: "Pyramid", paper: {sports8: 83.8, scene15: 84.1}}
      - {experiment: aib@1000, label: "AIB", paper: {sports8: 79.8, scene15: 80.4}}
      - {experiment: comp_pyr@48, label: "CompPyr", paper: {sports8: 81.9, scene15: 82.1}}
      - {experiment: ditc@1000, label: "PyrComp", paper: {sports8: 85.6, scene15: 84.4}}
  table5:
    title: "Table 5. Early and late fusion on Sports Events"
    rows:
      - {experiment: shape, label: "Shape, level 0", paper: {sports8: 80.6}}
      - {experiment: colour, label: "Colour, level 0", paper: {sports8: 53.9}}
      - {experiment: opponent_sift@0, label: "OpponentSIFT, level 0", paper: {sports8: 82.9}}
      - {experiment: early_fusion@0, label: "Early fusion, level 0", paper: {sports8: 80.6}}
      - {experiment: late_fusion@0, label: "Late fusion, level 0", paper: {sports8: 81.8}}
      - {experiment: opponent_sift@1, label: "OpponentSIFT, level 1", paper: {sports8: 82.3}}
      - {experiment: early_fusion@1, label: "Early fusion, level 1", paper: {sports8: 80.8}}
      - {experiment: late_fusion@1, label: "Late fusion, level 1", paper: {sports8: 82.7}}
      - {experiment: opponent_sift@2, label: "OpponentSIFT, level 2", paper: {sports8: 80.8}}
      - {experiment: early_fusion@2, label: "Early fusion, level 2", paper: {sports8: 82.7}}
      - {experiment: late_fusion@2, label: "Late fusion, level 2", paper: {sports8: 84.4}}
      - {experiment: averaged_kernels, label: "Averaged kernels, level 2", paper: {sports8: null}, ours: true}
      - {experiment: product_kernel, label: "Product of kernels, level 2", paper: {sports8: null}, ours: true}
  table6:
    title: "Table 6. Early and late fusion on Butterflies"
    rows:
      - {experiment: shape, label: "Shape, level 0", paper: {butterflies: 79.4}}
      - {experiment: colour, label: "Colour, level 0", paper: {butterflies: 53.3}}
      - {experiment: opponent_sift@0, label: "OpponentSIFT, level 0", paper: {butterflies: 78.7}}
      - {experiment: early_fusion@0, label: "Early fusion, level 0", paper: {butterflies: 79.6}}
      - {experiment: late_fusion@0, label: "Late fusion, level 0", paper: {butterflies: 81.9}}
      - {experiment: opponent_sift@1, label: "OpponentSIFT, level 1", paper: {butterflies: 79.6}}
      - {experiment: early_fusion@1, label: "Early fusion, level 1", paper: {butterflies: 81.7}}
      - {experiment: late_fusion@1, label: "Late fusion, level 1", paper: {butterflies: 84.4}}
      - {experiment: opponent_sift@2, label: "OpponentSIFT, level 2", paper: {butterflies: 81.0}}
      - {experiment: early_fusion@2, label: "Early fusion, level 2", paper: {butterflies: 83.3}}
      - {experiment: late_fusion@2, label: "Late fusion, level 2", paper: {butterflies: 87.9}}
      - {experiment: averaged_kernels, label: "Averaged kernels, level 2", paper: {butterflies: null}, ours: true}
      - {experiment: product_kernel, label: "Product of kernels, level 2", paper: {butterflies: null}, ours: true}
  fusion_soccer:
    title: "Ours, not in the paper: the grid of Table 5 on Soccer"
    rows:
      - {experiment: shape, label: "Shape, level 0", paper: {soccer: null}, ours: true}
      - {experiment: colour, label: "Colour, level 0", paper: {soccer: null}, ours: true}
      - {experiment: opponent_sift@0, label: "OpponentSIFT, level 0", paper: {soccer: null}, ours: true}
      - {experiment: early_fusion@0, label: "Early fusion, level 0", paper: {soccer: null}, ours: true}
      - {experiment: late_fusion@0, label: "Late fusion, level 0", paper: {soccer: null}, ours: true}
      - {experiment: opponent_sift@1, label: "OpponentSIFT, level 1", paper: {soccer: null}, ours: true}
      - {experiment: early_fusion@1, label: "Early fusion, level 1", paper: {soccer: null}, ours: true}
      - {experiment: late_fusion@1, label: "Late fusion, level 1", paper: {soccer: null}, ours: true}
      - {experiment: opponent_sift@2, label: "OpponentSIFT, level 2", paper: {soccer: null}, ours: true}
      - {experiment: early_fusion@2, label: "Early fusion, level 2", paper: {soccer: null}, ours: true}
      - {experiment: late_fusion@2, label: "Late fusion, level 2", paper: {soccer: null}, ours: true}
      - {experiment: averaged_kernels, label: "Averaged kernels, level 2", paper: {soccer: null}, ours: true}
      - {experiment: product_kernel, label: "Product of kernels, level 2", paper: {soccer: null}, ours: true}
  fusion_flower17:
    title: "Ours, not in the paper: the grid of Table 6 on Flower-17"
    rows:
      - {experiment: shape, label: "Shape, level 0", paper: {flower17: null}, ours: true}
      - {experiment: colour, label: "Colour, level 0", paper: {flower17: null}, ours: true}
      - {experiment: opponent_sift@0, label: "OpponentSIFT, level 0", paper: {flower17: null}, ours: true}
      - {experiment: early_fusion@0, label: "Early fusion, level 0", paper: {flower17: null}, ours: true}
      - {experiment: late_fusion@0, label: "Late fusion, level 0", paper: {flower17: null}, ours: true}
      - {experiment: opponent_sift@1, label: "OpponentSIFT, level 1", paper: {flower17: null}, ours: true}
      - {experiment: early_fusion@1, label: "Early fusion, level 1", paper: {flower17: null}, ours: true}
      - {experiment: late_fusion@1, label: "Late fusion, level 1", paper: {flower17: null}, ours: true}
      - {experiment: opponent_sift@2, label: "OpponentSIFT, level 2", paper: {flower17: null}, ours: true}
      - {experiment: early_fusion@2, label: "Early fusion, level 2", paper: {flower17: null}, ours: true}
      - {experiment: late_fusion@2, label: "Late fusion, level 2", paper: {flower17: null}, ours: true}
      - {experiment: averaged_kernels, label: "Averaged kernels, level 2", paper: {flower17: null}, ours: true}
      - {experiment: product_kernel, label: "Product of kernels, level 2", paper: {flower17: null}, ours: true}
  table7:
    title: "Table 7. Compact pyramids of shape, colour and self-similarity"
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
