rule encode_images:
    """Turn a shard's descriptors into words or vectors, under each split's dictionary."""
    input:
        **RUN.inputs("images", "keypoints", "descriptors", "networks", "dictionaries"),
    output:
        encodings=CACHE + "/{dataset}/encodings/{name}.npz",
    log:
        LOGS + "/{dataset}/encodings/{name}.log",
    benchmark:
        LOGS + "/{dataset}/encodings/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "reading", "splits"),
    script:
        "../scripts/encode_images.py"


rule build_pyramids:
    """Count every image's words in the regions of a spatial pyramid."""
    input:
        **RUN.inputs("encodings"),
    output:
        pyramids=CACHE + "/{dataset}/pyramids/{name}.npz",
    log:
        LOGS + "/{dataset}/pyramids/{name}.log",
    benchmark:
        LOGS + "/{dataset}/pyramids/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "splits"),
    script:
        "../scripts/build_pyramids.py"
