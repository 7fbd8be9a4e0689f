rule encode_images:
    """Turn a shard's descriptors into words or vectors, under each split's dictionary."""
    input:
        images=inputs(files.Encodings.shard_lists),
        keypoints=inputs(files.Encodings.keypoints),
        descriptors=inputs(files.Encodings.descriptors),
        networks=inputs(files.Encodings.networks),
        dictionaries=inputs(files.Encodings.dictionaries),
    output:
        encodings=CACHE + "/{dataset}/encodings/{encoding}/{shard}.npz",
    log:
        LOGS + "/{dataset}/encodings/{encoding}/{shard}.log",
    benchmark:
        LOGS + "/{dataset}/encodings/{encoding}/{shard}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
        image_size=SIZE,
        pixels=PIXELS,
        splits=param(files.Encodings.split_names),
    script:
        "../scripts/encode_images.py"


rule build_pyramids:
    """Count every image's words in the regions of a spatial pyramid."""
    input:
        encodings=inputs(files.Pyramids.encodings),
    output:
        pyramids=CACHE + "/{dataset}/pyramids/{channel}.npz",
    log:
        LOGS + "/{dataset}/pyramids/{channel}.log",
    benchmark:
        LOGS + "/{dataset}/pyramids/{channel}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
        splits=param(files.Pyramids.split_names),
    script:
        "../scripts/build_pyramids.py"
