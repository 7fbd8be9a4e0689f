"""Each of a paper's claims with its verdict, and its printed scores beside ours."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cuefuse.config.schema import Claim
from cuefuse.results.intervals import lead_of
from cuefuse.results.outcomes import Result
from cuefuse.results.run import Run
from cuefuse.results.tables import LEAKS, status_of, table_frame


class Judgement(NamedTuple):
    claim: Claim
    dataset: str
    verdict: str
    #: The value and the ends of its interval, unless it was not run.
    measured: tuple[float, float, float] | None = None


def judgements(run: Run) -> Iterator[Judgement]:
    for claim in run.settings.claims:
        for name in claim.datasets or run.sizes:
            results = run.datasets[name].given.results if name in run.datasets else {}
            if not results.keys() >= set(claim.experiments):
                yield Judgement(claim, name, "not run")
                continue
            found = [results[experiment] for experiment in claim.experiments]
            _, low, high = measured = _measured(claim, found)
            verdict = "holds" if low > claim.by else "fails" if high < claim.by else "unclear"
            obstacles = {status_of(run, result, claim.ours) for result in found} - {"comparable"}
            if run.datasets[name].description.status in ("own", "synthetic"):
                obstacles &= {LEAKS}
            yield Judgement(claim, name, min(obstacles, default=verdict), measured)


def printed_scores(run: Run) -> pd.DataFrame | None:
    """Return the lines of the paper's tables that have a printed score, with their `table`."""
    tables = {name: table for name, table in run.settings.tables.items() if not table.contest}
    if not (
        frames := [table_frame(run, table).assign(table=name) for name, table in tables.items()]
    ):
        return None
    frame = pd.concat(frames, ignore_index=True)
    return frame[(frame["settings"] == "paper") & frame["paper"].notna()]


def _measured(claim: Claim, found: list[Result]) -> tuple[float, float, float]:
    if claim.measure == "score":
        return lead_of(*found)[:3]
    values = _speeds(*found) if claim.measure == "speed" else _zeros(found[0])
    return values.mean(), values.min(), values.max()


def _speeds(faster: Result, slower: Result) -> np.ndarray:
    first, second = (
        np.array([sum(fit.seconds for fit in o.fit.compressors) for o in result.outcomes])
        for result in (faster, slower)
    )
    return second / np.where(first, first, np.nan)


def _zeros(result: Result) -> np.ndarray:
    used = [o.fit.choices.get("share_of_weights_used", np.nan) for o in result.outcomes]
    return 100 * (1 - np.array(used))
