rule sample_descriptors:
    """Draw a few of a cue's descriptors from each of some training images."""
    input:
        images=RUN.planned("images"),
        keypoints=RUN.outputs_of("detect_keypoints"),
        descriptors=RUN.outputs_of("extract_descriptors"),
        networks=RUN.outputs_of("convert_network"),
    output:
        samples=CACHE + "/{dataset}/samples/{step}/{part}.npz",
    log:
        LOGS + "/{dataset}/samples/{step}/{part}.log",
    benchmark:
        LOGS + "/{dataset}/samples/{step}/{part}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        preprocessing=RUN.param("preprocessing"),
        images=RUN.param("images"),
        each=RUN.param("each"),
    script:
        "../scripts/sample_descriptors.py"


rule learn_dictionaries:
    """Learn a dictionary for each split, or take over a frozen one."""
    input:
        samples=RUN.outputs_of("sample_descriptors"),
        frozen=RUN.planned("frozen"),
    output:
        dictionaries=CACHE + "/{dataset}/dictionaries/{step}.npz",
    log:
        LOGS + "/{dataset}/dictionaries/{step}.log",
    benchmark:
        LOGS + "/{dataset}/dictionaries/{step}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        pools=RUN.param("pools"),
        frozen=RUN.param("frozen"),
    script:
        "../scripts/learn_dictionaries.py"
