rule sample_descriptors:
    """Draw a few of a cue's descriptors from each of some training images."""
    input:
        images=inputs(files.Samples.shard_lists),
        keypoints=inputs(files.Samples.keypoints),
        descriptors=inputs(files.Samples.descriptors),
        networks=inputs(files.Samples.networks),
    output:
        samples=CACHE + "/{dataset}/samples/{cue}/{part}.npz",
    log:
        LOGS + "/{dataset}/samples/{cue}/{part}.log",
    benchmark:
        LOGS + "/{dataset}/samples/{cue}/{part}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
        image_size=SIZE,
        pixels=PIXELS,
        images=param(lambda file: file.images),
        each=param(lambda file: file.each),
    script:
        "../scripts/sample_descriptors.py"


rule learn_dictionaries:
    """Learn a dictionary for each split, or take over a frozen one."""
    input:
        samples=inputs(files.Dictionaries.samples),
        frozen=inputs(lambda file: file.frozen().values()),
    output:
        dictionaries=CACHE + "/{dataset}/dictionaries/{dictionary}.npz",
    log:
        LOGS + "/{dataset}/dictionaries/{dictionary}.log",
    benchmark:
        LOGS + "/{dataset}/dictionaries/{dictionary}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
        pools=param(files.Dictionaries.pools),
        frozen=param(files.Dictionaries.frozen),
    script:
        "../scripts/learn_dictionaries.py"
