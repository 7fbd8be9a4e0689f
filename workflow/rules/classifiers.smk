rule choose_settings:
    """Start a distributed fit: choose the channels, their weights and C on a sample of images."""
    input:
        **RUN.inputs("splits", "encodings"),
    output:
        choices=CACHE + "/{dataset}/choices/{name}.npz",
    log:
        LOGS + "/{dataset}/choices/{name}.log",
    benchmark:
        LOGS + "/{dataset}/choices/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step"),
    script:
        "../scripts/choose_settings.py"


rule fit_classes:
    """Fit some classes' linear SVMs to more images than memory need hold, streamed from disk."""
    input:
        **RUN.inputs("splits", "encodings", "choices"),
    output:
        classes=CACHE + "/{dataset}/classes/{name}.npz",
    log:
        LOGS + "/{dataset}/classes/{name}.log",
    benchmark:
        LOGS + "/{dataset}/classes/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "classes", "divisors"),
    script:
        "../scripts/fit_classes.py"


rule fit_classifiers:
    """Fuse an experiment's channels, cross-validate its settings, fit it and score it."""
    input:
        **RUN.inputs("splits", "encodings", "pyramids", "compressed", "choices", "classes"),
    output:
        scores=CACHE + "/{dataset}/scores/{name}.parquet",
        fitted=CACHE + "/{dataset}/fitted/{name}.npz",
    log:
        LOGS + "/{dataset}/scores/{name}.log",
    benchmark:
        LOGS + "/{dataset}/scores/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step"),
    script:
        "../scripts/fit_classifiers.py"


rule export_model:
    """Save a calibrated model, and compute the report's learning curve and suspect labels."""
    input:
        **RUN.inputs("splits", "encodings", "pyramids", "compressed", "choices", "classes"),
        **RUN.inputs("dictionaries", "networks", "images", "descriptors"),
    output:
        model=CACHE + "/{dataset}/models/{name}.npz",
        insights=CACHE + "/{dataset}/insights/{name}.npz",
    log:
        LOGS + "/{dataset}/models/{name}.log",
    benchmark:
        LOGS + "/{dataset}/models/{name}.tsv"
    resources:
        **RUN.resources,
    params:
        **RUN.params("step", "reading", "step_names", "is_saved", "is_timed"),
    script:
        "../scripts/export_model.py"
