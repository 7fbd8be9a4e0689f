rule write_results:
    """Write the run's tables, figures and report. If this fails, the earlier ones stay."""
    input:
        unpack(RUN.result_inputs),
    output:
        scores=report(
            update(RESULTS + "/scores.csv"),
            caption="../report/scores.rst",
            category="Results",
        ),
        class_scores=update(RESULTS + "/class_scores.csv"),
        report=report(
            update(RESULTS + "/report.html"),
            caption="../report/report.rst",
            category="Results",
        ),
        model=[update(RESULTS + "/model.cuefuse")] if SAVES_MODEL else [],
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
        '"$CUEFUSE_PYTHON" -m cuefuse.pipeline write_results {input.order:q} {log:q}'
