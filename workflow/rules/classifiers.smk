rule choose_settings:
    """Start a divided fit: choose the channels, their weights and C on a sample of the images."""
    input:
        splits=inputs(files.Choices.split_lists),
        encodings=inputs(files.Choices.encodings),
    output:
        choices=CACHE + "/{dataset}/choices/{classifier}/{split}.npz",
    log:
        LOGS + "/{dataset}/choices/{classifier}/{split}.log",
    benchmark:
        LOGS + "/{dataset}/choices/{classifier}/{split}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
    script:
        "../scripts/choose_settings.py"


rule fit_classes:
    """Fit some classes' linear SVMs to more images than memory need hold, streamed from disk."""
    input:
        splits=inputs(files.Classes.split_lists),
        encodings=inputs(files.Classes.encodings),
        choices=inputs(files.Classes.choices),
    output:
        classes=CACHE + "/{dataset}/classes/{classifier}/{split}/{part}.npz",
    log:
        LOGS + "/{dataset}/classes/{classifier}/{split}/{part}.log",
    benchmark:
        LOGS + "/{dataset}/classes/{classifier}/{split}/{part}.tsv"
    resources:
        mem_mb=RUN.memory_mb,
        runtime=RUN.minutes,
    params:
        step=STEP,
        classes=param(files.Classes.classes),
        divisors=param(files.Classes.divisors),
    script:
        "../scripts/fit_classes.py"


rule fit_classifiers:
    """Fuse an experiment's channels, cross-validate its settings, fit it and score it."""
    input:
        splits=inputs(files.Scores.split_lists),
        encodings=inputs(files.Scores.encodings),
        pyramids=inputs(files.Scores.pyramids),
        compressed=inputs(files.Scores.compressed),
        choices=inputs(files.Scores.choices),
        classes=inputs(files.Scores.classes),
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
        choices=inputs(files.Models.choices),
        classes=inputs(files.Models.classes),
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
