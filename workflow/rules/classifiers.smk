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
        "{PYTHON:q} -m cuefuse.pipeline fit_classifiers {input.order:q} {log:q}"
