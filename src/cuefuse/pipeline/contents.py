"""Which results a run writes, and which experiments each shows. Light enough for planning."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from cuefuse.config.schema import Figure, Settings
from cuefuse.errors import unknown
from cuefuse.pipeline.box_files import box_files
from cuefuse.pipeline.files import (
    Compressor,
    File,
    Models,
    Scores,
    model_files,
    saved_model,
    score_files,
)
from cuefuse.results.record import DatasetPlan

ANALYSES = ("differences", "compression")


def size_figure(dataset: str) -> str:
    # Snakemake would take braces for a wildcard.
    return dataset.translate(dict.fromkeys(map(ord, "{}\\\n"), "_")) + "-size"


def plotted(figure: Figure, experiments: Iterable[str]) -> list[str]:
    """Return the experiments that a figure names, by themselves or by their sweep."""
    named = set(figure.experiments.values())
    return [name for name in experiments if named & {name, name.rpartition("@")[0]}]


def compared(settings: Settings, experiments: Collection[str]) -> list[tuple[str, str]]:
    baseline = settings.baseline
    pairs = [(name, baseline) for name in experiments if baseline and name != baseline]
    pairs += settings.compare
    pairs += [(c.experiment, c.over) for c in settings.claims if c.over and c.measure == "score"]
    return [pair for pair in dict.fromkeys(pairs) if set(pair) <= {*experiments}]


def compressing(plan: DatasetPlan) -> list[str]:
    return [
        name
        for name, experiment in plan.experiments.items()
        if any(isinstance(step, Compressor) for step in experiment.classifier.walk())
    ]


@dataclass(frozen=True)
class Shown:
    """The experiments in one result, and the stored files that it is made from."""

    plans: Mapping[str, DatasetPlan]
    #: By data set: those whose scores it shows, and those whose first model it examines.
    scored: Mapping[str, Collection[str]]
    examined: Mapping[str, Collection[str]]
    saved: Sequence[Models] = ()
    boxes: Sequence[File[Any]] = ()

    def manifests(self) -> list[str]:
        return [p.manifest_path for plan in self.plans.values() for p in (plan, plan.uncorrected)]

    def objects(self) -> list[str]:
        return [plan.objects_path for plan in self.plans.values() if plan.located]

    def scores(self) -> list[Scores]:
        return [
            file
            for plan, name in self._each(self.scored)
            for file in (*score_files(plan, name), *score_files(plan.uncorrected, name))
        ]

    def fitted(self) -> list[str]:
        return [file.fitted_path for file in self.scores()]

    def models(self) -> list[Models]:
        first = [model_files(plan, name)["split1"] for plan, name in self._each(self.examined)]
        return [*first, *self.saved]

    def insights(self) -> list[str]:
        return [file.insights_path for file in self.models()]

    def identity(self) -> list[Any]:
        about = [
            (asdict(p.description), p.manifest_key, p.first_manifest_key, p.main)
            for p in self.plans.values()
        ]
        names = [(name, p.experiments[name].step_names) for p, name in self._each(self.scored)]
        return [about, names, [f.path for f in (*self.scores(), *self.models(), *self.boxes)]]

    def _each(self, chosen: Mapping[str, Collection[str]]) -> list[tuple[DatasetPlan, str]]:
        return [
            (plan, name)
            for dataset, plan in self.plans.items()
            for name in plan.experiments
            if name in chosen.get(dataset, ())
        ]


@dataclass(frozen=True)
class Contents:
    settings: Settings
    #: The data sets that are present; and for all, each experiment's vector length.
    datasets: list[str]
    sizes: dict[str, dict[str, int]]
    plans: Callable[[Iterable[str]], dict[str, DatasetPlan]]

    def table(self, name: str) -> Shown:
        table, scored = self.settings.tables[name], {}
        for dataset in self.datasets:
            rows = (row for row in table.rows if not row.paper or dataset in row.paper)
            if names := [row.experiment for row in rows]:
                scored[dataset] = names
        return Shown(self.plans(scored), scored, scored if table.contest else {})

    def figure(self, name: str) -> Shown:
        if dataset := next((d for d in self.datasets if name == size_figure(d)), None):
            return Shown(self.plans([dataset]), {dataset: self.sizes[dataset]}, {})
        if name not in self.settings.figures:
            raise unknown("figure", name, self.figures())
        figure = self.settings.figures[name]
        datasets = (d for d in self.datasets if d in (figure.datasets or self.datasets))
        scored = {dataset: plotted(figure, self.sizes[dataset]) for dataset in datasets}
        return Shown(self.plans(scored), scored, scored if figure.kind == "cost" else {})

    def analysis(self, name: str) -> Shown:
        plans = self.plans(self.datasets)
        if name == "compression":
            return Shown(plans, {d: compressing(plan) for d, plan in plans.items()}, {})
        pairs = {dataset: compared(self.settings, self.sizes[dataset]) for dataset in plans}
        return Shown(plans, {d: set().union(*some) for d, some in pairs.items()}, {})

    def locations(self, name: str) -> Shown:
        table = self.settings.locations[name]
        plans = self.plans(table.among(self.datasets))
        boxes = [
            file
            for plan in plans.values()
            for experiment in table.experiments.values()
            if experiment in plan.experiments
            for file in box_files(plan, experiment, table.method)
        ]
        return Shown(plans, {}, {}, boxes=boxes)

    def claims(self) -> Shown:
        named = {name for claim in self.settings.claims for name in claim.experiments}
        named |= {row.experiment for table in self.settings.tables.values() for row in table.rows}
        return Shown(self.plans(self.datasets), dict.fromkeys(self.datasets, named), {})

    def everything(self) -> Shown:
        plans = self.plans(self.datasets)
        scored = {dataset: plan.experiments for dataset, plan in plans.items()}
        examined = {dataset: plan.examined for dataset, plan in plans.items()}
        return Shown(plans, scored, examined, self.saved_model())

    def saved_model(self) -> list[Models]:
        return list(filter(None, map(saved_model, self.plans(self.datasets).values())))

    def tables(self) -> list[str]:
        """Return the files of the config's tables and claims, and of the analyses that apply."""
        analyses = (name for name in ANALYSES if self.analysis(name).scores())
        forms = ("tables/{}.csv", "tables/{}.md", "tables/{}.tex", "latex/{}.tex")
        files = [form.format(name) for name in self.settings.tables for form in forms]
        files += [f"tables/{name}.csv" for name in (*analyses, *self.settings.locations)]
        files += [f"tables/{name}.md" for name in self.settings.locations]
        return sorted({*files, *["claims.md"] * bool(self.settings.claims)})

    def figures(self, in_report: bool = False) -> list[str]:
        datasets = (name for name in self.datasets if len(self.sizes[name]) > 1 or not in_report)
        return list(dict.fromkeys([*self.settings.figures, *map(size_figure, datasets)]))
