"""The figures of a config's tables: each experiment's score beside the published one."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cuefuse.config.schema import Citation, Row, Settings, Table
from cuefuse.cues.colour_names import ColourNames
from cuefuse.results.intervals import leading_metric, pooled, score_of
from cuefuse.results.outcomes import Dataset, Outcome, Result
from cuefuse.results.run import Run
from cuefuse.steps.names import type_name
from cuefuse.steps.step import Step

LEAKS = "leaks test labels"
_COLUMNS = "dataset experiment label class size splits ours sd paper difference status settings"


def table_frame(run: Run, table: Table) -> pd.DataFrame:
    """Return a line for each row, data set and class, indexed by the row's place in the config."""
    rows = [
        line | {"row": number}
        for number, row in enumerate(table.rows)
        for line in _rows(run, table, row)
    ]
    rows += [_citation(name, cited) for name, cited in table.cited.items()]
    columns = _COLUMNS.split() + (["low", "high", "model_mb", "ms"] if table.contest else [])
    frame = pd.DataFrame(rows, columns=[*columns, "images", "note", "adapted", "row"])
    frame = frame.set_index("row")
    frame = frame.astype(
        {"size": "Int64", "splits": "Int64"} | dict.fromkeys(("ours", "sd", "paper"), float)
    )
    frame["difference"] = (frame["ours"] - frame["paper"]).where(frame["status"] == "comparable")
    if table.contest:
        frame["verdict"] = _verdicts(frame)
    frame["images"] = frame.pop("images").astype("Int64")
    for remark in ("note", "adapted"):
        frame[remark] = frame.pop(remark).astype(object).fillna("")
    order = {name: index for index, name in enumerate(dict.fromkeys(frame["dataset"]))}
    places = 2 * frame["dataset"].map(order) + (frame["status"] == "pretrained")
    return frame.iloc[np.argsort(places.to_numpy(), kind="stable")].round(2)


def _verdicts(frame: pd.DataFrame) -> np.ndarray:
    """The paper's score is beaten only if it lies below our whole interval."""
    cases = {
        "untested": frame["difference"].isna(),
        "beaten": frame["low"] > frame["paper"],
        "not beaten": frame["high"] < frame["paper"],
    }
    return np.select(list(cases.values()), list(cases), "unclear")


def _citation(dataset: str, cited: Citation) -> dict[str, Any]:
    names = {"dataset": dataset, "experiment": "", "class": "", "settings": "cited", "row": -1}
    figures = {"size": cited.size, "paper": cited.score, "status": "cited"}
    return names | figures | {"label": f"Best score: {cited.source}"}


def _rows(run: Run, table: Table, row: Row) -> Iterator[dict[str, Any]]:
    for name, paper in (row.paper or dict.fromkeys(run.datasets)).items():
        dataset = run.datasets[name].given if name in run.datasets else None
        result = dataset.results.get(row.experiment) if dataset else None
        classes = row.classes
        if table.across == "classes" and dataset and not any(each.classes for each in table.rows):
            classes = dict.fromkeys(dataset.classes)
        for label, published in [*classes.items(), ("", paper)]:
            line = {
                "dataset": name,
                "experiment": row.experiment,
                "class": label,
                "paper": published,
            }
            line |= {
                "label": row.label or row.experiment,
                "settings": "ours" if row.ours else "paper",
            }
            if not (dataset and result and label in ("", *dataset.classes)):
                yield line | {"status": "not run"}
                continue
            whole, by_split = (
                100 * pd.Series(_values(dataset, outcomes, table.metric, label))
                for outcomes in (pooled(result.outcomes), result.outcomes)
            )
            line |= {"ours": whole.mean(), "sd": by_split.std(), "splits": len(by_split)}
            line |= {"size": round(np.mean([outcome.fit.size for outcome in result.outcomes]))}
            line |= {"images": result.n_scored}
            costs = run.datasets[name].results[row.experiment].costs if table.contest else None
            line |= vars(costs) if costs else {}
            if table.contest and not label:
                interval = score_of(result, leading_metric(dataset.labels, table.metric))
                line |= {"low": interval.low, "high": interval.high}
            if published is not None and not row.ours:
                line |= {"adapted": "; ".join(adaptations(run.settings, result.classifier))}
            status = status_of(run, result, row.ours)
            notes = [table.notes.get(name), _weights_note(result, row.weights.get(name))]
            # A row has one status, and a sample must be marked whatever else it is.
            if dataset.description.status == "sample" and status != "sample":
                notes.append("Measured on a sample of the data set.")
            yield line | {"note": " ".join(filter(None, notes)), "status": status}


def _weights_note(result: Result, published: dict[str, float] | None) -> str:
    tuned = [o.fit.choices["weights"] for o in result.outcomes if "weights" in o.fit.choices]
    if not (published and tuned):
        return ""
    weights = np.mean(tuned, axis=0)
    ties = getattr(result.classifier, "tied", None) or range(len(weights))
    fractions = np.bincount(np.unique(ties, return_inverse=True)[1], weights) / weights.sum()
    ours, theirs = (
        " : ".join(f"{v:.2f}" for v in each) for each in (fractions, published.values())
    )
    return f"Weights of {' : '.join(published)} are {ours} on average; the paper's, {theirs}."


def _values(dataset: Dataset, outcomes: Sequence[Outcome], metric: str, label: str) -> list[float]:
    if label:
        index = dataset.classes.index(label)
        return [o.class_scores()[index] for o in outcomes]
    return [o.metrics()[leading_metric(dataset.labels, metric)] for o in outcomes]


def adaptations(settings: Settings, classifier: Step) -> list[str]:
    """Return what an experiment uses of the things that its paper does not mention."""
    used = set()
    for step in classifier.walk():
        kind, values = type_name(step), step.settings(type_name)
        used |= {kind, *(f"{kind}.{name}" for name, value in values.items() if value)}
    return list(dict.fromkeys(text for name, text in settings.adaptations.items() if name in used))


def status_of(run: Run, result: Result, is_ours: bool) -> str:
    """Say whether a score can be set against a paper's, or why not."""
    dataset = result.dataset
    if result.leaks:
        return LEAKS
    if any(step.runs_network for step in result.classifier.walk()):
        return "pretrained"
    if dataset.description.status == "sample":
        return "sample"
    if dataset.description.status != "comparable" or not dataset.description.standard_protocol:
        return "other protocol"
    parametric = any(isinstance(s, ColourNames) and not s.table for s in result.classifier.walk())
    return "substitute cue" if parametric and (run.settings.w2c or not is_ours) else "comparable"
