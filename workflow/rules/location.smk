rule locate_evidence:
    """Put a box around a model's evidence for each class that a shard's test images hold."""
    input:
        **RUN.inputs("splits", "objects", "model", "images", "keypoints", "descriptors"),
    output:
        boxes=CACHE + "/{dataset}/boxes/{name}.parquet",
    log:
        LOGS + "/{dataset}/boxes/{name}.log",
    benchmark:
        LOGS + "/{dataset}/boxes/{name}.tsv"
    resources:
        **RUN.resources,
    script:
        "../scripts/locate_evidence.py"


rule search_windows:
    """Train a pyramid inside a window on the training boxes, and search the test images with it."""
    input:
        **RUN.inputs("splits", "objects", "encodings"),
    output:
        boxes=CACHE + "/{dataset}/windows/{name}.parquet",
    log:
        LOGS + "/{dataset}/windows/{name}.log",
    benchmark:
        LOGS + "/{dataset}/windows/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "method"),
    script:
        "../scripts/search_windows.py"
