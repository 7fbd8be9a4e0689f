# Results have fixed paths, so each job also writes a key of what they were made from. They are
# marked `update`, so that a job that fails leaves the earlier ones.

KEYS = f"{CACHE}/_runs/{RUN.settings.name}/keys"
RESULT_LOGS = f"{LOGS}/_runs/{RUN.settings.name}"


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def reported(path, category, name):
    """Make a result an entry of Snakemake's --report."""
    labels = {"name": name, "file": path.removeprefix(RESULTS + "/")}
    return report(update(path), category=category, labels=labels)


rule write_table:
    """Set one of the config's tables beside the published figures."""
    input:
        plans=RUN.planned("plans", of=result_jobs.write_table),
        stored=RUN.planned("stored", of=result_jobs.write_table),
    output:
        csv=reported(RESULTS + "/tables/{table}.csv", "Tables", "{table}"),
        markdown=reported(RESULTS + "/tables/{table}.md", "Tables", "{table}"),
        latex=reported(RESULTS + "/tables/{table}.tex", "Tables", "{table}"),
        fragment=reported(RESULTS + "/latex/{table}.tex", "Tables", "{table}"),
        key=KEYS + "/tables/{table}.json",
    log:
        RESULT_LOGS + "/tables/{table}.log",
    benchmark:
        RESULT_LOGS + "/tables/{table}.tsv"
    wildcard_constraints:
        table=one_of(RUN.settings.tables),
    localrule: True
    params:
        key=RUN.param("key", of=result_jobs.write_table),
    script:
        "../scripts/write_table.py"


rule write_locations:
    """Tabulate how often the boxes that were found agree with the true ones."""
    input:
        plans=RUN.planned("plans", of=result_jobs.write_locations),
        stored=RUN.planned("stored", of=result_jobs.write_locations),
    output:
        csv=reported(RESULTS + "/tables/{locations}.csv", "Tables", "{locations}"),
        markdown=reported(RESULTS + "/tables/{locations}.md", "Tables", "{locations}"),
        key=KEYS + "/locations/{locations}.json",
    log:
        RESULT_LOGS + "/locations/{locations}.log",
    benchmark:
        RESULT_LOGS + "/locations/{locations}.tsv"
    wildcard_constraints:
        locations=one_of(RUN.settings.locations),
    localrule: True
    params:
        key=RUN.param("key", of=result_jobs.write_locations),
    script:
        "../scripts/write_locations.py"


rule write_analysis:
    """Tabulate the paired differences, or what each compressor retained."""
    input:
        plans=RUN.planned("plans", of=result_jobs.write_analysis),
        stored=RUN.planned("stored", of=result_jobs.write_analysis),
    output:
        csv=reported(RESULTS + "/tables/{analysis}.csv", "Tables", "{analysis}"),
        key=KEYS + "/analyses/{analysis}.json",
    log:
        RESULT_LOGS + "/analyses/{analysis}.log",
    benchmark:
        RESULT_LOGS + "/analyses/{analysis}.tsv"
    wildcard_constraints:
        analysis=one_of(name for name in result_jobs.ANALYSES if name not in RUN.settings.tables),
    localrule: True
    params:
        key=RUN.param("key", of=result_jobs.write_analysis),
    script:
        "../scripts/write_analysis.py"


rule write_claims:
    """Judge each of a paper's claims, and count the printed scores that are reproduced."""
    input:
        plans=RUN.planned("plans", of=result_jobs.write_claims),
        stored=RUN.planned("stored", of=result_jobs.write_claims),
    output:
        page=reported(RESULTS + "/claims.md", "Tables", "claims"),
        key=KEYS + "/claims.json",
    log:
        RESULT_LOGS + "/claims.log",
    benchmark:
        RESULT_LOGS + "/claims.tsv"
    localrule: True
    params:
        key=RUN.param("key", of=result_jobs.write_claims),
    script:
        "../scripts/write_claims.py"


rule plot_figure:
    input:
        plans=RUN.planned("plans", of=result_jobs.plot_figure),
        stored=RUN.planned("stored", of=result_jobs.plot_figure),
    output:
        png=reported(RESULTS + "/figures/{figure}.png", "Figures", "{figure}"),
        pdf=reported(RESULTS + "/figures/{figure}.pdf", "Figures", "{figure}"),
        key=KEYS + "/figures/{figure}.json",
    log:
        RESULT_LOGS + "/figures/{figure}.log",
    benchmark:
        RESULT_LOGS + "/figures/{figure}.tsv"
    localrule: True
    params:
        key=RUN.param("key", of=result_jobs.plot_figure),
    script:
        "../scripts/plot_figure.py"


rule write_report:
    input:
        plans=RUN.planned("plans", of=result_jobs.write_report),
        stored=RUN.planned("stored", of=result_jobs.write_report),
        results=RUN.planned("results", of=result_jobs.write_report),
    output:
        report=report(
            update(RESULTS + "/report.html"),
            caption="../report/report.rst",
            category="Results",
        ),
        key=KEYS + "/report.json",
    log:
        RESULT_LOGS + "/report.log",
    benchmark:
        RESULT_LOGS + "/report.tsv"
    localrule: True
    params:
        key=RUN.param("key", of=result_jobs.write_report),
    script:
        "../scripts/write_report.py"


rule write_results:
    """Write all scores and predictions, and last of all the record of the finished run."""
    input:
        plans=RUN.planned("plans", of=result_jobs.write_results),
        stored=RUN.planned("stored", of=result_jobs.write_results),
        results=RUN.planned("results", of=result_jobs.write_results),
    output:
        scores=report(
            update(RESULTS + "/scores.csv"),
            caption="../report/scores.rst",
            category="Results",
        ),
        class_scores=update(RESULTS + "/class_scores.csv"),
        choices=update(RESULTS + "/choices.csv"),
        predictions=update(RESULTS + "/predictions.parquet"),
        manifest=update(RESULTS + "/manifest.parquet"),
        summary=update(RESULTS + "/summary.txt"),
        means=[] if "summary" in RUN.settings.tables else update(RESULTS + "/tables/summary.csv"),
        model=update(RESULTS + "/model.cuefuse") if RUN.settings.save_model else [],
        training_images=update(RESULTS + "/training_images.npz") if RUN.settings.save_model else [],
        suspects=update(RESULTS + "/tables/suspects.csv") if RUN.settings.lists_suspects else [],
        parts=update(RESULTS + "/tables/by_column.csv") if RUN.settings.scores_by_column else [],
        record=update(RESULTS + "/run.json"),
        key=KEYS + "/results.json",
    log:
        RESULT_LOGS + "/results.log",
    benchmark:
        RESULT_LOGS + "/results.tsv"
    localrule: True
    params:
        key=RUN.param("key", of=result_jobs.write_results),
        configs=RUN.config_names,
    script:
        "../scripts/write_results.py"
