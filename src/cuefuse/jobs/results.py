"""The jobs that write a run's results, with a function for each rule.

Results have fixed paths, so each job also writes a key of what they were made from.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass

from cuefuse.config.schema import Settings
from cuefuse.errors import unknown
from cuefuse.hashing import digest
from cuefuse.jobs.plan import Job
from cuefuse.jobs.record import CACHE, DatasetRecord, plan_path, size_figure

ANALYSES = ("differences", "compression")
# Raise this when the same scores would give other tables, figures or reports.
_VERSION = 10
_SCORES, _MODEL = ("scores", "corrected_scores"), ("model", "insights")

#: Experiments' names by data set.
Shown = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class RunPlan:
    settings: Settings
    #: The data sets that are present; and for all, each experiment's vector length.
    datasets: list[str]
    sizes: dict[str, dict[str, int]]
    #: Plans a data set when it is first asked for, so that a table opens no other's images.
    record: Callable[[str], DatasetRecord]


def write_table(run: RunPlan, table: str) -> Job:
    spec = run.settings.tables[table]
    shown = {
        d: [r.experiment for r in spec.rows if not r.paper or d in r.paper] for d in run.datasets
    }
    kinds = _SCORES + _MODEL if spec.contest else _SCORES
    return _job(run, "write_table", f"tables/{table}", {d: e for d, e in shown.items() if e}, kinds)


def write_locations(run: RunPlan, locations: str) -> Job:
    spec = run.settings.locations[locations]
    shown = dict.fromkeys(spec.among(run.datasets), spec.experiments.values())
    return _job(run, "write_locations", f"locations/{locations}", shown, (spec.method,))


def write_analysis(run: RunPlan, analysis: str) -> Job:
    shown: Shown = {
        d: set().union(*run.settings.pairs_to_compare(run.sizes[d])) for d in run.datasets
    }
    if analysis == "compression":
        shown = {dataset: run.record(dataset).compressing() for dataset in run.datasets}
    return _job(run, "write_analysis", f"analyses/{analysis}", shown, _SCORES)


def write_claims(run: RunPlan) -> Job:
    named = {name for claim in run.settings.claims for name in claim.experiments}
    named |= {row.experiment for table in run.settings.tables.values() for row in table.rows}
    return _job(run, "write_claims", "claims", dict.fromkeys(run.datasets, named), _SCORES)


def plot_figure(run: RunPlan, figure: str) -> Job:
    shown: Shown = {d: run.sizes[d] for d in run.datasets if figure == size_figure(d)}
    kinds: tuple[str, ...] = (*_SCORES, "fitted")
    if not shown:
        if not (spec := run.settings.figures.get(figure)):
            raise unknown("figure", figure, _figure_names(run))
        shown = {d: spec.plotted(run.sizes[d]) for d in run.datasets if d in (spec.datasets or [d])}
        kinds += _MODEL if spec.kind == "cost" else ()
    return _job(run, "plot_figure", f"figures/{figure}", shown, kinds)


def write_report(run: RunPlan) -> Job:
    figures = [f"figures/{name}.png" for name in _figure_names(run)]
    return _job(run, "write_report", "report", _everything(run), _SCORES + _MODEL, figures)


def write_results(run: RunPlan) -> Job:
    settings = run.settings
    analyses = [name for name in ANALYSES if write_analysis(run, name).inputs["stored"]]
    forms = ("tables/{}.csv", "tables/{}.md", "tables/{}.tex", "latex/{}.tex")
    files = [form.format(name) for name in settings.tables for form in forms]
    files += [f"tables/{name}.csv" for name in (*analyses, *settings.locations)]
    files += [f"tables/{name}.md" for name in settings.locations]
    files += [f"figures/{name}.{kind}" for name in _figure_names(run) for kind in ("png", "pdf")]
    files += ["claims.md", "report.html"] if settings.claims else ["report.html"]
    kinds, results = _SCORES + _MODEL, sorted(set(files))
    return _job(run, "write_results", "results", _everything(run), kinds, results)


def _everything(run: RunPlan) -> Shown:
    return {dataset: run.sizes[dataset] for dataset in run.datasets}


def _figure_names(run: RunPlan) -> list[str]:
    """A data set with several experiments also has a figure of their scores against their sizes."""
    compared = (dataset for dataset in run.datasets if len(run.sizes[dataset]) > 1)
    return list(dict.fromkeys([*run.settings.figures, *map(size_figure, compared)]))


def _job(
    run: RunPlan,
    rule: str,
    name: str,
    shown: Shown,
    kinds: tuple[str, ...],
    results: Sequence[str] = (),
) -> Job:
    """Make a job that reads some `kinds` of the shown experiments' files, and other `results`."""
    plans, stored, about = [plan_path(run.settings.name)], [], []
    for record in map(run.record, shown):
        experiments = {n: e for n, e in record.experiments.items() if n in shown[record.name]}
        stored += [p for e in experiments.values() for kind in kinds for p in e.files.get(kind, ())]
        if rule in ("write_report", "write_results"):
            stored += [record.files[kind] for kind in _MODEL if kind in record.files]
        plans.append(plan_path(run.settings.name, record.name))
        lists = [path for kind, path in record.files.items() if kind not in _MODEL]
        about += [
            asdict(record.description),
            lists,
            {n: e.step_names for n, e in experiments.items()},
        ]
    key = digest(_VERSION, run.settings.model_dump(mode="json"), run.datasets, about, stored)
    inputs = {
        "plans": plans,
        "stored": list(dict.fromkeys(stored)),
        "results": [f"{run.settings.name}/{file}" for file in results],
    }
    return Job(rule, inputs, [f"{CACHE}/_runs/{run.settings.name}/keys/{name}.json"], {"key": key})
