rule choose_settings:
    """Start a distributed fit: choose the channels, their weights and C on a sample of images."""
    input:
        splits=RUN.planned("splits"),
        encodings=RUN.outputs_of("encode_images"),
    output:
        choices=CACHE + "/{dataset}/choices/{step}/{split}.npz",
    log:
        LOGS + "/{dataset}/choices/{step}/{split}.log",
    benchmark:
        LOGS + "/{dataset}/choices/{step}/{split}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
    script:
        "../scripts/choose_settings.py"


rule fit_classes:
    """Fit some classes' linear SVMs to more images than memory need hold, streamed from disk."""
    input:
        splits=RUN.planned("splits"),
        encodings=RUN.outputs_of("encode_images"),
        choices=RUN.outputs_of("choose_settings"),
    output:
        classes=CACHE + "/{dataset}/classes/{step}/{split}/{part}.npz",
    log:
        LOGS + "/{dataset}/classes/{step}/{split}/{part}.log",
    benchmark:
        LOGS + "/{dataset}/classes/{step}/{split}/{part}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        classes=RUN.param("classes"),
        divisors=RUN.param("divisors"),
    script:
        "../scripts/fit_classes.py"


rule fit_classifiers:
    """Fuse an experiment's channels, cross-validate its settings, fit it and score it."""
    input:
        splits=RUN.planned("splits"),
        encodings=RUN.outputs_of("encode_images"),
        pyramids=RUN.outputs_of("build_pyramids"),
        compressed=RUN.outputs_of("compress"),
        choices=RUN.outputs_of("choose_settings"),
        classes=RUN.outputs_of("fit_classes"),
    output:
        scores=CACHE + "/{dataset}/scores/{step}/{split}.parquet",
        fitted=CACHE + "/{dataset}/fitted/{step}/{split}.npz",
    log:
        LOGS + "/{dataset}/scores/{step}/{split}.log",
    benchmark:
        LOGS + "/{dataset}/scores/{step}/{split}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
    script:
        "../scripts/fit_classifiers.py"


rule export_model:
    """Save a calibrated model, and compute the report's learning curve and suspect labels."""
    input:
        splits=RUN.planned("splits"),
        encodings=RUN.outputs_of("encode_images"),
        pyramids=RUN.outputs_of("build_pyramids"),
        compressed=RUN.outputs_of("compress"),
        choices=RUN.outputs_of("choose_settings"),
        classes=RUN.outputs_of("fit_classes"),
        dictionaries=RUN.outputs_of("learn_dictionaries"),
        networks=RUN.outputs_of("convert_network"),
        images=RUN.planned("images"),
        descriptors=RUN.outputs_of("extract_descriptors"),
    output:
        model=CACHE + "/{dataset}/models/{step}/{split}.npz",
        insights=CACHE + "/{dataset}/insights/{step}/{split}.npz",
    log:
        LOGS + "/{dataset}/models/{step}/{split}.log",
    benchmark:
        LOGS + "/{dataset}/models/{step}/{split}.tsv"
    resources:
        **RUN.resources,
    params:
        step=RUN.param("step"),
        preprocessing=RUN.param("preprocessing"),
        step_names=RUN.param("step_names"),
        is_saved=RUN.param("is_saved"),
        is_timed=RUN.param("is_timed"),
    script:
        "../scripts/export_model.py"
