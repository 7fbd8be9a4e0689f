# Results have fixed paths, so each job also writes a key of what they were made from. They are
# marked `update`, so that a job that fails leaves the earlier ones.

KEYS = f"{CACHE}/_runs/{RUN.settings.name}/keys"
RESULT_LOGS = f"{LOGS}/_runs/{RUN.settings.name}"


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def read(method, show=RUN.shown):
    """Take an input from what the result shows: without wildcards, the whole run."""
    return lambda wildcards: cached(method(show(**wildcards)))


def key(wildcards):
    return RUN.key(RUN.shown(**wildcards))


def plans(record, show=RUN.shown):
    """Also compare the key, since only inputs are evaluated before Snakemake decides what to run."""

    def find(wildcards):
        shown = show(**wildcards)
        RUN.force_if_stale(shown, record.format(**wildcards))
        return cached(RUN.plan_files(shown))

    return find


def after(record, results):
    """Take other results as an input: ancient, as in `cached`, unless this one is due anyway."""

    def find(wildcards):
        is_due = RUN.force_if_stale(RUN.shown(), record) or RUN.is_forcing
        return [path if is_due else ancient(path) for path in results(wildcards)]

    return find


def figure_files(_):
    names = RUN.contents.figures()
    return [f"{RESULTS}/figures/{name}.{kind}" for name in names for kind in ("png", "pdf")]


def pictures(_):
    return [f"{RESULTS}/figures/{name}.png" for name in RUN.contents.figures(in_report=True)]


def table_files(_):
    return [f"{RESULTS}/{name}" for name in RUN.contents.tables()]


rule write_table:
    """Set one of the config's tables beside the published figures."""
    input:
        plans=plans(KEYS + "/tables/{table}.json"),
        manifests=read(Shown.manifests),
        scores=read(Shown.scores),
        models=read(Shown.models),
        insights=read(Shown.insights),
    output:
        csv=update(RESULTS + "/tables/{table}.csv"),
        markdown=update(RESULTS + "/tables/{table}.md"),
        latex=update(RESULTS + "/tables/{table}.tex"),
        fragment=update(RESULTS + "/latex/{table}.tex"),
        key=KEYS + "/tables/{table}.json",
    log:
        RESULT_LOGS + "/tables/{table}.log",
    benchmark:
        RESULT_LOGS + "/tables/{table}.tsv"
    wildcard_constraints:
        table=one_of(RUN.settings.tables),
    localrule: True
    params:
        key=key,
    script:
        "../scripts/write_table.py"


rule write_locations:
    """Tabulate how often the boxes that were found agree with the true ones."""
    input:
        plans=plans(KEYS + "/locations/{locations}.json", RUN.locations),
        objects=read(Shown.objects, RUN.locations),
        boxes=read(lambda shown: shown.boxes, RUN.locations),
    output:
        csv=update(RESULTS + "/tables/{locations}.csv"),
        markdown=update(RESULTS + "/tables/{locations}.md"),
        key=KEYS + "/locations/{locations}.json",
    log:
        RESULT_LOGS + "/locations/{locations}.log",
    benchmark:
        RESULT_LOGS + "/locations/{locations}.tsv"
    wildcard_constraints:
        locations=one_of(RUN.settings.locations),
    localrule: True
    params:
        key=lambda wildcards: RUN.key(RUN.locations(**wildcards)),
    script:
        "../scripts/write_locations.py"


rule write_analysis:
    """Tabulate the paired differences, or what each compressor kept."""
    input:
        plans=plans(KEYS + "/analyses/{analysis}.json"),
        manifests=read(Shown.manifests),
        scores=read(Shown.scores),
    output:
        csv=update(RESULTS + "/tables/{analysis}.csv"),
        key=KEYS + "/analyses/{analysis}.json",
    log:
        RESULT_LOGS + "/analyses/{analysis}.log",
    benchmark:
        RESULT_LOGS + "/analyses/{analysis}.tsv"
    wildcard_constraints:
        analysis=one_of(name for name in ANALYSES if name not in RUN.settings.tables),
    localrule: True
    params:
        key=key,
    script:
        "../scripts/write_analysis.py"


rule write_claims:
    """Judge each of a paper's claims, and count the printed scores that are reproduced."""
    input:
        plans=plans(KEYS + "/claims.json", RUN.claims),
        manifests=read(Shown.manifests, RUN.claims),
        scores=read(Shown.scores, RUN.claims),
    output:
        page=update(RESULTS + "/claims.md"),
        key=KEYS + "/claims.json",
    log:
        RESULT_LOGS + "/claims.log",
    benchmark:
        RESULT_LOGS + "/claims.tsv"
    localrule: True
    params:
        key=lambda _: RUN.key(RUN.claims()),
    script:
        "../scripts/write_claims.py"


rule plot_figure:
    input:
        plans=plans(KEYS + "/figures/{figure}.json"),
        manifests=read(Shown.manifests),
        scores=read(Shown.scores),
        fitted=read(Shown.fitted),
        models=read(Shown.models),
        insights=read(Shown.insights),
    output:
        png=update(RESULTS + "/figures/{figure}.png"),
        pdf=update(RESULTS + "/figures/{figure}.pdf"),
        key=KEYS + "/figures/{figure}.json",
    log:
        RESULT_LOGS + "/figures/{figure}.log",
    benchmark:
        RESULT_LOGS + "/figures/{figure}.tsv"
    localrule: True
    params:
        key=key,
    script:
        "../scripts/plot_figure.py"


rule write_report:
    input:
        plans=plans(KEYS + "/report.json"),
        manifests=read(Shown.manifests),
        scores=read(Shown.scores),
        models=read(Shown.models),
        insights=read(Shown.insights),
        figures=after(KEYS + "/report.json", pictures),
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
        key=key,
        benchmarks=RUN.benchmarks,
    script:
        "../scripts/write_report.py"


rule write_results:
    """Write all scores and predictions, and last of all the record of the finished run."""
    input:
        plans=plans(KEYS + "/results.json"),
        manifests=read(Shown.manifests),
        scores=read(Shown.scores),
        model=lambda _: cached(RUN.contents.saved_model()),
        audit=lambda _: cached(model.insights_path for model in RUN.contents.saved_model()),
        fingerprints=lambda _: cached(m.plan.fingerprints_path for m in RUN.contents.saved_model()),
        tables=after(KEYS + "/results.json", table_files),
        figures=after(KEYS + "/results.json", figure_files),
        report=after(KEYS + "/results.json", lambda _: [RESULTS + "/report.html"]),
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
        model=[update(RESULTS + "/model.cuefuse")] if RUN.settings.save_model else [],
        suspects=[update(RESULTS + "/tables/suspects.csv")] if RUN.settings.lists_suspects else [],
        record=update(RESULTS + "/run.json"),
        key=KEYS + "/results.json",
    log:
        RESULT_LOGS + "/results.log",
    benchmark:
        RESULT_LOGS + "/results.tsv"
    localrule: True
    params:
        key=key,
        configs=RUN.config_names,
    script:
        "../scripts/write_results.py"
