rule compress:
    """Fit a compressor at each of its sizes, to the training set and in each inner fold."""
    input:
        splits=RUN.planned("splits"),
        encodings=RUN.outputs_of("encode_images"),
        pyramids=RUN.outputs_of("build_pyramids"),
        compressed=RUN.outputs_of("compress"),
    output:
        compressed=CACHE + "/{dataset}/compressed/{step}/{split}.npz",
    log:
        LOGS + "/{dataset}/compressed/{step}/{split}.log",
    benchmark:
        LOGS + "/{dataset}/compressed/{step}/{split}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        sizes=RUN.param("sizes"),
    script:
        "../scripts/compress.py"
