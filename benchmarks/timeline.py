"""A finished run's jobs, from Snakemake's benchmark files and the plan."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from cuefuse import load_run
from cuefuse.pipeline.costs import cost_of
from cuefuse.pipeline.files import File, every_file


def jobs(folder: Path) -> pd.DataFrame:
    """Return each job's stage, seconds, memory, and the seconds of the longest chain up to it."""
    (record,) = folder.glob("results/*/run.json")
    run, logs = load_run(record.parent), folder / "results/_logs"
    files = {f.path: f for dataset in run.datasets.values() for f in every_file(dataset.plan)}

    def measured(log: Path) -> dict[str, Any]:
        peak = re.findall(r"peak of (\d+) MB", log.read_text())
        return {"seconds": pd.read_table(log.with_suffix(".tsv"))["s"].sum(), "used_mb": int(*peak)}

    @cache
    def row(path: str) -> dict[str, Any]:
        file: File[Any] = files[path]
        job = measured((logs / path).with_suffix(".log"))
        before = max((row(source.path)["chain"] for source in file.sources()), default=0)
        asked = cost_of(file).memory_mb
        return job | {"stage": file.folder, "asked_mb": asked, "chain": before + job["seconds"]}

    rows, ends = list(map(row, files)), defaultdict(list)
    for log in logs.glob("_runs/*/**/*.log"):
        ends[log.stem if log.stem in ("report", "results") else "tables"].append(measured(log))
    for stage in filter(ends.get, ("tables", "report", "results")):
        before = max(job["chain"] for job in rows)
        rows += [job | {"stage": stage, "chain": before + job["seconds"]} for job in ends[stage]]
    return pd.DataFrame(rows)
