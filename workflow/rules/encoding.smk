rule encode_images:
    """Turn a shard's descriptors into words or vectors, under each split's dictionary."""
    input:
        images=RUN.planned("images"),
        keypoints=RUN.outputs_of("detect_keypoints"),
        descriptors=RUN.outputs_of("extract_descriptors"),
        networks=RUN.outputs_of("convert_network"),
        dictionaries=RUN.outputs_of("learn_dictionaries"),
    output:
        encodings=CACHE + "/{dataset}/encodings/{step}/{shard}.npz",
    log:
        LOGS + "/{dataset}/encodings/{step}/{shard}.log",
    benchmark:
        LOGS + "/{dataset}/encodings/{step}/{shard}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        preprocessing=RUN.param("preprocessing"),
        splits=RUN.param("splits"),
    script:
        "../scripts/encode_images.py"


rule build_pyramids:
    """Count every image's words in the regions of a spatial pyramid."""
    input:
        encodings=RUN.outputs_of("encode_images"),
    output:
        pyramids=CACHE + "/{dataset}/pyramids/{step}.npz",
    log:
        LOGS + "/{dataset}/pyramids/{step}.log",
    benchmark:
        LOGS + "/{dataset}/pyramids/{step}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        splits=RUN.param("splits"),
    script:
        "../scripts/build_pyramids.py"
