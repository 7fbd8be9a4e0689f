rule fit_classifiers:
    """Build pyramids, compress, cross-validate, fit and score, for one split."""
    input:
        unpack(RUN.inputs("scores")),
    output:
        scores=CACHE + "/scores/{job}.npz",
        fitted=CACHE + "/fitted/{job}.npz",
    log:
        LOGS + "/scores/{job}.log",
    benchmark:
        LOGS + "/scores/{job}.tsv"
    threads: 1
    resources:
        mem_mb=RUN.memory_mb("scores"),
        runtime=RUN.minutes("scores"),
    shell:
        '"$CUEFUSE_PYTHON" -m cuefuse.pipeline fit_classifiers {input.order:q} {log:q}'


rule export_model:
    """Save one experiment as a calibrated model, and look into it for the report."""
    input:
        unpack(RUN.inputs("models")),
    output:
        model=CACHE + "/models/{job}.npz",
        insights=CACHE + "/insights/{job}.npz",
    log:
        LOGS + "/models/{job}.log",
    benchmark:
        LOGS + "/models/{job}.tsv"
    threads: 1
    resources:
        mem_mb=RUN.memory_mb("models"),
        runtime=RUN.minutes("models"),
    shell:
        '"$CUEFUSE_PYTHON" -m cuefuse.pipeline export_model {input.order:q} {log:q}'
