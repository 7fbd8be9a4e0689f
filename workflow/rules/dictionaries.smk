rule sample_descriptors:
    """Draw a few of a cue's descriptors from each of some training images."""
    input:
        **RUN.inputs("images", "keypoints", "descriptors", "networks"),
    output:
        samples=CACHE + "/{dataset}/samples/{name}.npz",
    log:
        LOGS + "/{dataset}/samples/{name}.log",
    benchmark:
        LOGS + "/{dataset}/samples/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "reading", "images", "each"),
    script:
        "../scripts/sample_descriptors.py"


rule learn_dictionaries:
    """Learn a dictionary for each split, or take over a frozen one."""
    input:
        **RUN.inputs("samples", "frozen"),
    output:
        dictionaries=CACHE + "/{dataset}/dictionaries/{name}.npz",
    log:
        LOGS + "/{dataset}/dictionaries/{name}.log",
    benchmark:
        LOGS + "/{dataset}/dictionaries/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "pools", "frozen"),
    script:
        "../scripts/learn_dictionaries.py"
