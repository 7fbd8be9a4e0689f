rule locate_evidence:
    """Put a box around a model's attribution for each class that a shard's test images hold."""
    input:
        splits=RUN.planned("splits"),
        objects=RUN.planned("objects"),
        model=RUN.outputs_of("export_model"),
        images=RUN.planned("images"),
        keypoints=RUN.outputs_of("detect_keypoints"),
        descriptors=RUN.outputs_of("extract_descriptors"),
    output:
        boxes=CACHE + "/{dataset}/boxes/{step}/{shard}.parquet",
    log:
        LOGS + "/{dataset}/boxes/{step}/{shard}.log",
    benchmark:
        LOGS + "/{dataset}/boxes/{step}/{shard}.tsv"
    resources:
        **RUN.resources,
    script:
        "../scripts/locate_evidence.py"


rule search_windows:
    """Train a pyramid inside a window on the training boxes, and search the test images with it."""
    input:
        splits=RUN.planned("splits"),
        objects=RUN.planned("objects"),
        encodings=RUN.outputs_of("encode_images"),
    output:
        boxes=CACHE + "/{dataset}/windows/{step}.parquet",
    log:
        LOGS + "/{dataset}/windows/{step}.log",
    benchmark:
        LOGS + "/{dataset}/windows/{step}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        method=RUN.param("method"),
    script:
        "../scripts/search_windows.py"
