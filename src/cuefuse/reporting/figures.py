"""Plots of a run."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from cuefuse.classifiers.lrff import Logistic
from cuefuse.config import schema
from cuefuse.datasets.published import title_of
from cuefuse.jobs.record import size_figure
from cuefuse.plotting import STYLE
from cuefuse.results.intervals import leading_metric
from cuefuse.results.outcomes import Dataset, Result
from cuefuse.results.run import Run
from cuefuse.results.scores import METRIC_NAMES, summary_frame

matplotlib.rcParams.update(STYLE)
_MARKERS = "osD^v<>PX*"
_MOST_PANELS = 24


def draw(run: Run, figure_name: str) -> Figure:
    for dataset in run.datasets.values():
        if figure_name == size_figure(dataset.name):
            return score_against_size(dataset)
    spec = run.settings.figures[figure_name]
    names = spec.datasets or list(run.datasets)
    if spec.kind == "weights":
        figure = _weights([run.datasets[name] for name in names if name in run.datasets], spec)
    else:
        height = 1 + 0.35 * len(spec.experiments) if spec.kind == "bars" else 4.4
        figure, panels = _panels(len(names), 3, (4.6, height))
        plot = {"bars": _bars, "size": _size_curves, "cost": _costs}[spec.kind]
        for name, axes in zip(names, panels, strict=True):
            axes.set_title(_title(name, run.datasets.get(name)))
            plot(axes, run, name, spec)
    figure.suptitle(spec.title)
    return figure


def _panels(count: int, most_columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    figure = Figure((max(6, size[0] * columns), size[1] * rows + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _title(name: str, dataset: Dataset | None) -> str:
    status = dataset.description.status if dataset else "not run"
    return f"{title_of(name)} ({status})" if status in ("sample", "not run") else title_of(name)


def primary_scores(results: Iterable[Result]) -> pd.DataFrame:
    """Return each experiment's size, and the mean and deviation of its percentages."""
    means = summary_frame(results)
    return means.drop_duplicates("experiment").set_index("experiment")


def _plotted_scores(run: Run, dataset: str, spec: schema.Figure) -> pd.DataFrame:
    results = run.datasets[dataset].given.results if dataset in run.datasets else {}
    return primary_scores(results[name] for name in spec.plotted(results))


def _published(run: Run, dataset: str) -> dict[str, float]:
    tables = run.settings.tables.values()
    # A row of ours may stand beside a printed score without being what was printed.
    rows = (row for table in tables for row in table.rows if table.contest or not row.ours)
    return {row.experiment: value for row in rows if (value := row.paper.get(dataset)) is not None}


def _label_axes(axes: Axes, x_label: str, dataset: Dataset | None) -> None:
    metric = METRIC_NAMES[leading_metric(dataset.labels)] if dataset else "score"
    axes.set(xscale="log", xlabel=x_label, ylabel=f"{metric}, %")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.25)


def _legend_below(axes: Axes, handles: Sequence[Any]) -> None:
    """Inside a panel it could hide a score."""
    axes.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.18),
        ncols=2,
        frameon=False,
        fontsize=8,
    )


def _bars(axes: Axes, run: Run, name: str, spec: schema.Figure) -> None:
    """Each member of a sweep gets a bar of its own."""
    ours, paper = _plotted_scores(run, name, spec), _published(run, name)
    labels = {
        experiment: label + experiment.removeprefix(family).replace("@", " ")
        for label, family in spec.experiments.items()
        for experiment in ours.index
        if family in (experiment, experiment.rpartition("@")[0])
    }
    if not labels:
        axes.set_axis_off()
        return
    ours, places = ours.loc[list(labels)], np.arange(len(labels))
    errors = [ours["mean"] - ours["low"], ours["high"] - ours["mean"]]
    axes.barh(places, ours["mean"], 0.6, xerr=errors, capsize=3, color="lightsteelblue")
    for place, mean in enumerate(ours["mean"]):
        axes.text(1, place, f"{mean:.1f}", verticalalignment="center")
    if printed := [(paper[e], place) for place, e in enumerate(labels) if e in paper]:
        axes.plot(*zip(*printed, strict=True), "D", color="C3", label="printed in the paper")
        if not axes.figure.legends:
            axes.figure.legend(loc="outside lower right", frameon=False)
    metric, n_images = METRIC_NAMES[leading_metric(run.datasets[name].labels)], ours["images"].max()
    axes.set(xlim=(0, 100), xlabel=f"{metric}, %, with its 95% interval on {n_images} images")
    axes.set_yticks(places, labels.values())
    axes.invert_yaxis()


def _size_curves(axes: Axes, run: Run, name: str, spec: schema.Figure) -> None:
    ours, paper, handles = _plotted_scores(run, name, spec), _published(run, name), []
    sizes = run.sizes[name] | ours["size"].to_dict() if name in run.sizes else {}
    for index, (label, family) in enumerate(spec.experiments.items()):
        members = [e for e in sizes if family in (e, e.rpartition("@")[0])]
        curve = ours[ours.index.isin(members)].sort_values("size")
        style = {"color": f"C{index}", "marker": _MARKERS[index % len(_MARKERS)], "markersize": 4}
        if len(members) == 1 and len(curve):
            handles.append(axes.axhline(curve["mean"].iloc[0], color=f"C{index}", label=label))
        elif len(curve):
            handles.append(
                axes.errorbar(
                    curve["size"], curve["mean"], curve["sd"].fillna(0), label=label, **style
                )
            )
        elif paper.keys() & members:
            handles.append(Line2D([], [], color=f"C{index}", label=label))
        printed = [(sizes[e], paper[e]) for e in members if e in paper]
        if len(members) == 1 and printed:
            axes.axhline(printed[0][1], color=f"C{index}", linestyle=":")
        elif printed:
            axes.plot(
                *zip(*printed, strict=True), ":", fillstyle="none", **style | {"markersize": 7}
            )
    if any(line.get_linestyle() == ":" for line in axes.lines):
        hollow = {"linestyle": ":", "marker": "o", "fillstyle": "none"}
        handles.append(Line2D([], [], color="grey", label="printed in the paper", **hollow))
    swept = [size for e, size in sizes.items() if e.rpartition("@")[0] in spec.experiments.values()]
    axes.set_xlim(min(swept, default=10) / 1.3, max(swept, default=1000) * 1.3)
    _label_axes(axes, "vector size", run.datasets.get(name))
    if handles:
        _legend_below(axes, handles)


def _costs(axes: Axes, run: Run, name: str, spec: schema.Figure) -> None:
    ours, dataset, times = _plotted_scores(run, name, spec), run.datasets.get(name), []
    for index, (label, experiment) in enumerate(spec.experiments.items()):
        result = dataset.results.get(experiment) if dataset else None
        if result and (costs := result.costs):
            score = ours.loc[experiment]
            style = {"color": f"C{index}", "marker": _MARKERS[index % len(_MARKERS)]}
            label = f"{label}, {costs.model_mb:.1f} MB"
            axes.errorbar(costs.ms, score["mean"], np.nan_to_num(score["sd"]), label=label, **style)
            times.append(costs.ms)
    if paper := _published(run, name):
        axes.axhline(max(paper.values()), color="grey", linestyle=":", label="best in the papers")
    axes.set_xlim(min(times, default=10) / 1.5, max(times, default=100) * 1.5)
    _label_axes(axes, "milliseconds an image", dataset)
    if times or paper:
        _legend_below(axes, axes.get_legend_handles_labels()[0])


def _weights(datasets: list[Dataset], spec: schema.Figure) -> Figure:
    """Plot the first split's regression weights, for some classes, a column for each experiment."""
    shown = [
        (label, dataset, dataset.results[name])
        for dataset in datasets
        for label, name in spec.experiments.items()
        if name in dataset.results and isinstance(dataset.results[name].classifier, Logistic)
    ]
    if not shown:
        figure = Figure((6, 1.2))
        figure.text(0.5, 0.4, "not run", ha="center")
        return figure
    n_rows = min(6, _MOST_PANELS // len(shown), *(len(d.first_classes) for _, d, _ in shown))
    figure, panels = _panels(n_rows * len(shown), len(shown), (5.5, 1.3))
    for column, (label, dataset, result) in enumerate(shown):
        weights = result.first_state()["coef"]
        classes, channels = (
            np.array(dataset.classes)[dataset.first_classes],
            result.classifier.inputs,
        )
        ends = np.cumsum([channel.length_for(len(classes)) for channel in channels])  # type: ignore[attr-defined]
        for row, index in enumerate(np.linspace(0, len(classes) - 1, n_rows).round().astype(int)):
            axes, used = panels[row * len(shown) + column], np.flatnonzero(weights[index])
            for part, channel in enumerate(channels):
                words, name = (
                    used[np.searchsorted(ends, used, "right") == part],
                    result.step_names.get(channel.key),
                )
                axes.vlines(
                    words + 1, 0, weights[index, words], f"C{part}", linewidth=0.8, label=name
                )
            axes.axhline(0, color="grey", linewidth=0.5)
            axes.set_title(
                f"{label}, {classes[index]}: {len(used)} of {ends[-1]} words", fontsize=9
            )
            axes.set(xlim=(0, ends[-1] + 1), xlabel="word" if row == n_rows - 1 else "")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def score_against_size(dataset: Dataset) -> Figure:
    """Plot every experiment; the members of a sweep form a line."""
    ours = primary_scores(dataset.given.results.values())
    families = ours.groupby(ours.index.str.partition("@").get_level_values(0), sort=False)
    figure = Figure((8, max(3.2, 0.2 * min(len(families), 30))), layout="constrained")
    axes = figure.add_subplot()
    for index, (family, curve) in enumerate(families):
        style = {
            "color": f"C{index % 10}",
            "marker": _MARKERS[(index + index // 10) % 10],
            "capsize": 2,
        }
        curve = curve.sort_values("size")
        axes.errorbar(
            curve["size"], curve["mean"], curve["sd"].fillna(0), label=f" {family}", **style
        )
    axes.set_xlim(ours["size"].min() / 1.6, ours["size"].max() * 1.6)
    _label_axes(axes, "vector size", dataset)
    figure.legend(
        loc="outside right upper", frameon=False, fontsize=8, ncols=math.ceil(len(families) / 30)
    )
    return figure
