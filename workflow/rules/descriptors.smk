rule detect_keypoints:
    """Find a shard's interest points once, for every cue that describes them."""
    input:
        **RUN.inputs("images"),
    output:
        keypoints=CACHE + "/{dataset}/keypoints/{name}.npz",
    log:
        LOGS + "/{dataset}/keypoints/{name}.log",
    benchmark:
        LOGS + "/{dataset}/keypoints/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "reading"),
    script:
        "../scripts/detect_keypoints.py"


rule convert_network:
    """Fetch a pretrained network and turn it into ONNX; here, since nodes may have no internet."""
    output:
        network=CACHE + "/{dataset}/networks/{name}.npz",
    log:
        LOGS + "/{dataset}/networks/{name}.log",
    benchmark:
        LOGS + "/{dataset}/networks/{name}.tsv"
    localrule: True
    resources:
        **RUN.resources,
    params:
        **RUN.params("step"),
    script:
        "../scripts/convert_network.py"


rule extract_descriptors:
    """Describe a shard's keypoints by one cue. Only where `keep_descriptors` keeps that cue."""
    input:
        **RUN.inputs("images", "keypoints", "descriptors", "networks"),
    output:
        descriptors=CACHE + "/{dataset}/descriptors/{name}.npz",
    log:
        LOGS + "/{dataset}/descriptors/{name}.log",
    benchmark:
        LOGS + "/{dataset}/descriptors/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "reading"),
    script:
        "../scripts/extract_descriptors.py"
