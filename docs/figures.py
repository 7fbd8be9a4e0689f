"""The passages of the docs that quote results/reference. Prints them; a test looks for each."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

REFERENCE = Path(__file__).parents[1] / "results/reference"
_PAPERS_SETS = ["soccer", "flower17", "scene15", "butterflies", "voc2007"]


def _scores(run: str, column: str = "ours") -> pd.DataFrame:
    table = pd.read_csv(REFERENCE / run / "tables/presets.csv")
    return table.pivot_table(column, "dataset", "experiment")


def _row(*cells: object) -> str:
    return f"| {' | '.join(f'{c:.1f}' if isinstance(c, float) else str(c) for c in cells)} |"


def _printed_scores(line: str) -> tuple[int, int]:
    """Add up a line of both papers' `claims.md`, with and without the adapted rows."""
    pages = ((REFERENCE / run / "claims.md").read_text() for run in ("fernando2012", "elfiky2012"))
    cells = [re.findall(rf"\| {line} +\| +(\d+) \| +(\d+) \| +(\d+) \|", page)[0] for page in pages]
    of_data_sets, of_classes, not_adapted = np.array(cells, int).sum(axis=0)
    return of_data_sets + of_classes, not_adapted


def _compressors() -> pd.DataFrame:
    table = pd.read_csv(REFERENCE / "elfiky2012/tables/compressors.csv")
    return table.pivot_table("ours", "experiment", "dataset")[_PAPERS_SETS[2:]]


def _reproduction(compressors: pd.DataFrame) -> Iterator[str]:
    near, measured = map(_printed_scores, ("No more than 3 points below", "Measured comparably"))
    yield f"Of {measured[0]} comparable printed scores, {near[0]} are no more than 3 points below"
    yield f"Without the adapted rows, that is {near[1]} of {measured[1]}."

    yield _row("The whole pyramid, or its SVM's own scores", *compressors.loc["pyramid"])
    for size in (1000, 200, 50):
        yield _row(f"`distilled` to {size} values", *compressors.loc[f"distilled@{size}"])

    windows = pd.read_csv(REFERENCE / "location/tables/kernel_windows.csv", index_col="label")
    whole, compact = windows.loc["Whole pyramid"], windows.loc["DITC to 500"]
    yield (
        f"is {whole['ms'] / compact['ms']:.0f} times as fast, and finds {compact['overlap']:.0f}% "
        f"of the objects, against {whole['overlap']:.0f}%"
    )


def _summary(run: str, experiment: str) -> pd.DataFrame:
    table = pd.read_csv(REFERENCE / run / "tables/summary.csv", index_col="dataset")
    return table[(table["experiment"] == experiment) & ~table["metric"].isin(["accuracy", "auroc"])]


def _against_the_papers() -> Iterator[str]:
    paper = _scores("beyond", "paper").loc[_PAPERS_SETS, "fast"]
    fast, accurate = (_summary("beyond", name).loc[_PAPERS_SETS] for name in ("fast", "accurate"))
    yield _row("The papers' best", *(f"{score:g}" for score in paper))
    yield _row("`fast`", *fast["mean"])
    yield _row("`accurate`", *accurate["mean"])
    yield _row("Its 95% interval", *(f"{r.low:.1f} to {r.high:.1f}" for r in accurate.itertuples()))
    yield _row("Images scored", *accurate["images"])
    wins = [(each["low"] > paper).sum() or "none" for each in (accurate, fast)]
    yield "by more than its interval on {} of the 5 sets, and `fast` on {}.".format(*wins)


def _fewer_errors(preset: str) -> tuple[str, str]:
    """Return the share and its interval. The data sets' paired intervals are independent."""
    leads = pd.read_csv(REFERENCE / "probe/tables/differences.csv")
    leads = leads.query("experiment == @preset and baseline == 'probe' and dataset != 'soccer'")
    probe = _summary("probe", "probe").drop("soccer")
    margin = np.linalg.norm(leads["high"] - leads["low"]) / 2
    shares = (leads["difference"].sum() + np.array([0, -margin, margin])) / (
        100 - probe["mean"]
    ).sum()
    interval = "95% interval {:.0f} to {:.0f}".format(*100 * shares[1:])
    return f"{shares[0]:.0%}", f"({interval}, on {probe['images'].sum()} images)"


def passages() -> Iterator[tuple[str, str]]:
    """Yield each page with a text that it must hold."""
    yield from (("README.md", text) for text in _against_the_papers())
    link = "(docs/presets.md#against-a-linear-probe)"
    yield "README.md", "[{} fewer errors]{link} {}".format(*_fewer_errors("auto"), link=link)
    yield "README.md", "`best` {} fewer {}".format(*_fewer_errors("best"))

    errors = {run: (100 - _scores(run).drop("soccer")).sum() for run in ("probe", "few_images")}
    for summed in errors.values():
        yield "docs/presets.md", _row(*summed[["probe", "auto", "best"]])

    compressors = _compressors()
    loss = compressors.loc["pyramid"] - compressors.loc["distilled@200"]
    yield "docs/reproduction.md", f"{loss.scene15:.1f} points on 15 Scenes, and {loss.voc2007:.1f}"

    evidence = pd.read_csv(REFERENCE / "pointing/tables/evidence.csv", index_col="label")
    yield "README.md", f"in {evidence['pointing']['auto']:.0f}% of VOC 2007's cases"
    yield "docs/evidence.md", f"a true box in {evidence['pointing']['auto']:.1f}% of the cases"
    yield "docs/evidence.md", f"{evidence['overlap']['auto']:.0f}% of its boxes overlap"
    yield from (("docs/reproduction.md", text) for text in _reproduction(compressors))


if __name__ == "__main__":
    for page, text in passages():
        print(f"{page}: {text}")
