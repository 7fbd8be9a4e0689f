rule compress:
    """Fit a compressor at each of its sizes, to the training set and in each inner fold."""
    input:
        **RUN.inputs("splits", "encodings", "pyramids", "compressed"),
    output:
        compressed=CACHE + "/{dataset}/compressed/{name}.npz",
    log:
        LOGS + "/{dataset}/compressed/{name}.log",
    benchmark:
        LOGS + "/{dataset}/compressed/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "sizes"),
    script:
        "../scripts/compress.py"
