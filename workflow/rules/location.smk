SEARCHED = inputs(lambda file: [file.plan.split_path(file.plan.splits[0])])
OBJECTS = inputs(lambda file: [file.plan.objects_path])


rule locate_evidence:
    """Put a box around a model's evidence for each class that a shard's test images hold."""
    input:
        splits=SEARCHED,
        objects=OBJECTS,
        model=inputs(lambda file: [file.model]),
        images=inputs(EvidenceBoxes.shard_lists),
        keypoints=inputs(EvidenceBoxes.keypoints),
        descriptors=inputs(EvidenceBoxes.descriptors),
    output:
        boxes=CACHE + "/{dataset}/boxes/{experiment}/{shard}.parquet",
    log:
        LOGS + "/{dataset}/boxes/{experiment}/{shard}.log",
    benchmark:
        LOGS + "/{dataset}/boxes/{experiment}/{shard}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    script:
        "../scripts/locate_evidence.py"


rule search_windows:
    """Train a pyramid inside a window on the training boxes, and search the test images with it."""
    input:
        splits=SEARCHED,
        objects=OBJECTS,
        encodings=inputs(WindowBoxes.encodings),
    output:
        boxes=CACHE + "/{dataset}/windows/{detector}.parquet",
    log:
        LOGS + "/{dataset}/windows/{detector}.log",
    benchmark:
        LOGS + "/{dataset}/windows/{detector}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
    script:
        "../scripts/search_windows.py"
