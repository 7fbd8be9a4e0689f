rule detect_keypoints:
    """Find a shard's interest points once, for every cue that describes them."""
    input:
        images=RUN.planned("images"),
    output:
        keypoints=CACHE + "/{dataset}/keypoints/{step}/{shard}.npz",
    log:
        LOGS + "/{dataset}/keypoints/{step}/{shard}.log",
    benchmark:
        LOGS + "/{dataset}/keypoints/{step}/{shard}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        preprocessing=RUN.param("preprocessing"),
    script:
        "../scripts/detect_keypoints.py"


rule convert_network:
    """Fetch a pretrained network and turn it into ONNX; here, since nodes may have no internet."""
    output:
        network=CACHE + "/{dataset}/networks/{step}.npz",
    log:
        LOGS + "/{dataset}/networks/{step}.log",
    benchmark:
        LOGS + "/{dataset}/networks/{step}.tsv"
    localrule: True
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
    script:
        "../scripts/convert_network.py"


rule extract_descriptors:
    """Describe a shard's keypoints by one cue. Only where `keep_descriptors` keeps that cue."""
    input:
        images=RUN.planned("images"),
        keypoints=RUN.outputs_of("detect_keypoints"),
        descriptors=RUN.outputs_of("extract_descriptors"),
        networks=RUN.outputs_of("convert_network"),
    output:
        descriptors=CACHE + "/{dataset}/descriptors/{step}/{shard}.npz",
    log:
        LOGS + "/{dataset}/descriptors/{step}/{shard}.log",
    benchmark:
        LOGS + "/{dataset}/descriptors/{step}/{shard}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        preprocessing=RUN.param("preprocessing"),
    script:
        "../scripts/extract_descriptors.py"
