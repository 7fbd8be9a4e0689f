"""The passages of the docs that quote results/reference. Prints them; a test looks for each."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

REFERENCE = Path(__file__).parents[1] / "results/reference"
_PAPERS_SETS = ["soccer", "flower17", "scene15", "butterflies", "voc2007"]


def _scores(run: str, column: str = "ours") -> pd.DataFrame:
    table = pd.read_csv(REFERENCE / run / "tables/presets.csv")
    return table.pivot_table(column, "dataset", "experiment")


def _row(*cells: object) -> str:
    return f"| {' | '.join(f'{c:.1f}' if isinstance(c, float) else str(c) for c in cells)} |"


def _printed_scores(line: str) -> int:
    """Add up a line of both papers' `claims.md`."""
    pages = ((REFERENCE / run / "claims.md").read_text() for run in ("fernando2012", "elfiky2012"))
    cells = (re.findall(rf"\| {line} +\| +(\d+) \| +(\d+) \|", page)[0] for page in pages)
    return sum(int(count) for pair in cells for count in pair)


def _compressors() -> pd.DataFrame:
    table = pd.read_csv(REFERENCE / "elfiky2012/tables/compressors.csv")
    return table.pivot_table("ours", "experiment", "dataset")[_PAPERS_SETS[2:]]


def _reproduction(compressors: pd.DataFrame) -> Iterator[str]:
    near, measured = map(_printed_scores, ("No more than 3 points below", "Measured comparably"))
    yield f"Of {measured} comparable printed scores, {near} are no more than 3 points below"

    yield _row("The whole pyramid", *compressors.loc["pyramid"])
    for size in (1000, 200, 50):
        yield _row(f"`distilled` to {size} values", *compressors.loc[f"distilled@{size}"])

    windows = pd.read_csv(REFERENCE / "location/tables/kernel_windows.csv", index_col="label")
    whole, compact = windows.loc["Whole pyramid"], windows.loc["DITC to 500"]
    yield (
        f"is {whole['ms'] / compact['ms']:.0f} times as fast, and finds {compact['overlap']:.0f}% "
        f"of the objects, against {whole['overlap']:.0f}%"
    )


def passages() -> Iterator[tuple[str, str]]:
    """Yield each page with a text that it must hold."""
    ours, paper = (_scores("beyond", column).loc[_PAPERS_SETS] for column in ("ours", "paper"))
    yield "README.md", _row("The papers' best", *(f"{score:g}" for score in paper["fast"]))
    for preset in ("fast", "accurate"):
        yield "README.md", _row(f"`{preset}`", *ours[preset])

    errors = {run: (100 - _scores(run).drop("soccer")).sum() for run in ("probe", "few_images")}
    fewer = 1 - errors["probe"] / errors["probe"]["probe"]
    yield "README.md", f"[{fewer['auto']:.0%} fewer errors]"
    yield "README.md", f"`best` {fewer['best']:.0%} fewer"
    for summed in errors.values():
        yield "docs/presets.md", _row(*summed[["probe", "auto", "best"]])

    compressors = _compressors()
    loss = compressors.loc["pyramid"] - compressors.loc["distilled@200"]
    yield "README.md", f"to 200 values for a loss of at most {loss.max():.1f} points"
    yield "docs/reproduction.md", f"{loss.scene15:.1f} points on 15 Scenes, and {loss.voc2007:.1f}"

    evidence = pd.read_csv(REFERENCE / "pointing/tables/evidence.csv", index_col="label")
    yield "README.md", f"in {evidence['pointing']['auto']:.0f}% of VOC 2007's cases"
    yield "docs/evidence.md", f"a true box in {evidence['pointing']['auto']:.1f}% of the cases"
    yield "docs/evidence.md", f"{evidence['overlap']['auto']:.0f}% of its boxes overlap"
    yield from (("docs/reproduction.md", text) for text in _reproduction(compressors))


if __name__ == "__main__":
    for page, text in passages():
        print(f"{page}: {text}")
