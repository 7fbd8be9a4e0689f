rule detect_keypoints:
    """Find a shard's interest points once, for every cue that describes them."""
    input:
        images=inputs(files.Keypoints.shard_lists),
    output:
        keypoints=CACHE + "/{dataset}/keypoints/{detectors}/{shard}.npz",
    log:
        LOGS + "/{dataset}/keypoints/{detectors}/{shard}.log",
    benchmark:
        LOGS + "/{dataset}/keypoints/{detectors}/{shard}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
        image_size=SIZE,
        pixels=PIXELS,
    script:
        "../scripts/detect_keypoints.py"


rule convert_network:
    """Fetch a pretrained network and turn it into ONNX; here, since nodes may have no internet."""
    output:
        network=CACHE + "/{dataset}/networks/{network}.npz",
    log:
        LOGS + "/{dataset}/networks/{network}.log",
    benchmark:
        LOGS + "/{dataset}/networks/{network}.tsv"
    localrule: True
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
    script:
        "../scripts/convert_network.py"


rule extract_descriptors:
    """Describe a shard's keypoints by one cue. Only where `keep_descriptors` keeps that cue."""
    input:
        images=inputs(files.Descriptors.shard_lists),
        keypoints=inputs(files.Descriptors.keypoints),
        descriptors=inputs(files.Descriptors.descriptors),
        networks=inputs(files.Descriptors.networks),
    output:
        descriptors=CACHE + "/{dataset}/descriptors/{cue}/{shard}.npz",
    log:
        LOGS + "/{dataset}/descriptors/{cue}/{shard}.log",
    benchmark:
        LOGS + "/{dataset}/descriptors/{cue}/{shard}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
        image_size=SIZE,
        pixels=PIXELS,
    script:
        "../scripts/extract_descriptors.py"
