rule compress:
    """Fit a compressor at each of its sizes, to the training set and in each inner fold."""
    input:
        splits=inputs(files.Compressed.split_lists),
        encodings=inputs(files.Compressed.encodings),
        pyramids=inputs(files.Compressed.pyramids),
        compressed=inputs(files.Compressed.compressed),
    output:
        compressed=CACHE + "/{dataset}/compressed/{channel}/{splits}.npz",
    log:
        LOGS + "/{dataset}/compressed/{channel}/{splits}.log",
    benchmark:
        LOGS + "/{dataset}/compressed/{channel}/{splits}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
        sizes=param(files.Compressed.sizes),
    script:
        "../scripts/compress.py"
