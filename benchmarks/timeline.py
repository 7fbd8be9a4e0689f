"""A finished run's jobs, from Snakemake's benchmark files and the plan."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.processes import logged_peak_mb


def jobs(folder: Path) -> pd.DataFrame:
    """Return each job's stage, seconds, memory, and the seconds of the longest chain up to it."""
    logs, plans = folder / "results/_logs", folder.glob("results/_cache/_runs/*/jobs/*.json")
    planned = (job for plan in plans for job in json.loads(plan.read_text())["jobs"])
    by_output = {job["outputs"][0]: job for job in planned}

    def measured(log: Path) -> dict[str, Any]:
        seconds = pd.read_table(log.with_suffix(".tsv"))["s"].sum()
        return {"seconds": seconds, "used_mb": logged_peak_mb(log)}

    @cache
    def row(path: str) -> dict[str, Any]:
        job, log = by_output[path], logs / path.removeprefix("_cache/")
        sources = (each for some in job["inputs"].values() for each in some if each in by_output)
        used = measured(log.with_suffix(".log"))
        chain = max((row(source)["chain"] for source in sources), default=0) + used["seconds"]
        asked = job["resources"]["mem_mb"]
        return used | {"stage": path.split("/")[2], "asked_mb": asked, "chain": chain}

    rows, ends = list(map(row, by_output)), defaultdict(list)
    for log in logs.glob("_runs/*/**/*.log"):
        ends[log.stem if log.stem in ("report", "results") else "tables"].append(measured(log))
    for stage in filter(ends.get, ("tables", "report", "results")):
        before = max(job["chain"] for job in rows)
        rows += [job | {"stage": stage, "chain": before + job["seconds"]} for job in ends[stage]]
    return pd.DataFrame(rows)
