rule write_results:
    """Write the run's tables. If this fails, the earlier ones stay."""
    input:
        unpack(RUN.result_inputs),
    output:
        scores=update(RESULTS + "/scores.csv"),
        class_scores=update(RESULTS + "/class_scores.csv"),
        record=update(RESULTS + "/run.json"),
    log:
        LOGS + f"/results/{NAME}.log",
    benchmark:
        LOGS + f"/results/{NAME}.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=2000,
    shell:
        "{PYTHON:q} -m cuefuse.pipeline write_results {input.order:q} {log:q}"
