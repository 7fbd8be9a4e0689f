rule fit_classifiers:
    """Fuse an experiment's channels, cross-validate its settings, fit it and score it."""
    input:
        splits=inputs(files.Scores.split_lists),
        encodings=inputs(files.Scores.encodings),
        pyramids=inputs(files.Scores.pyramids),
        compressed=inputs(files.Scores.compressed),
    output:
        scores=CACHE + "/{dataset}/scores/{experiment}/{splits}.parquet",
        fitted=CACHE + "/{dataset}/fitted/{experiment}/{splits}.npz",
    log:
        LOGS + "/{dataset}/scores/{experiment}/{splits}.log",
    benchmark:
        LOGS + "/{dataset}/scores/{experiment}/{splits}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
    script:
        "../scripts/fit_classifiers.py"


rule export_model:
    """Save an experiment as a calibrated model, and look into it for the report."""
    input:
        splits=inputs(files.Models.split_lists),
        encodings=inputs(files.Models.encodings),
        pyramids=inputs(files.Models.pyramids),
        compressed=inputs(files.Models.compressed),
        dictionaries=inputs(files.Models.dictionaries),
        networks=inputs(files.Models.networks),
        images=inputs(files.Models.shard_lists),
    output:
        model=CACHE + "/{dataset}/models/{experiment}/{split}.npz",
        insights=CACHE + "/{dataset}/insights/{experiment}/{split}.npz",
    log:
        LOGS + "/{dataset}/models/{experiment}/{split}.log",
    benchmark:
        LOGS + "/{dataset}/models/{experiment}/{split}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
        image_size=SIZE,
        pixels=PIXELS,
        step_names=param(lambda file: file.step_names),
        is_saved=param(lambda file: file.is_saved),
    script:
        "../scripts/export_model.py"
