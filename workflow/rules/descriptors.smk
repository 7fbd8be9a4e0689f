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


rule extract_descriptors:
    """Describe a shard's keypoints by one cue. Only where `keep_descriptors` keeps that cue."""
    input:
        images=inputs(files.Descriptors.shard_lists),
        keypoints=inputs(files.Descriptors.keypoints),
        descriptors=inputs(files.Descriptors.descriptors),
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
