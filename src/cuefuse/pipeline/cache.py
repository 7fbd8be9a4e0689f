"""The cache of intermediates, and the jobs that fill it.

A task is one result, such as one dictionary's words in one shard. Its key is a hash of everything
that decides it. A job does several tasks that share work, writes them to one file, and is
described by an order that never changes once written. Planning looks for each task among the
finished jobs, and orders new jobs only for the rest. So runs share results task by task, while
Snakemake sees plain rules, each finished job with the very inputs that it had.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cuefuse.core.storage import digest, read_json, write_json

FOLDER = "_cache"


@dataclass(frozen=True)
class Cost:
    """A generous guess at what a job needs."""

    memory_mb: float
    seconds: float
    disk_mb: float


@dataclass(frozen=True)
class Job:
    stage: str
    name: str
    #: What to do for each task, by its key.
    tasks: dict[str, Any]
    #: What the tasks have in common.
    common: dict[str, Any]
    #: Other jobs' files, relative to the cache.
    inputs: list[str]
    cost: Cost

    @property
    def output(self) -> str:
        return f"{self.stage}/{self.name}.npz"

    @property
    def order(self) -> str:
        return f"jobs/{self.stage}/{self.name}.json"

    @classmethod
    def read(cls, order: Path) -> "Job":
        content = read_json(order)
        cost = Cost(**content.pop("cost"))
        return cls(**content, cost=cost)


class Cache:
    """Nothing is written until `commit`, so a plan that fails leaves no trace."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.ordered: list[Job] = []
        self._notes: dict[str, Mapping[str, Any]] = {}
        self._holders: dict[str, str] = {}
        for order in sorted(root.glob("jobs/*/[!.]*.json")):
            if (root / order.parent.name / f"{order.stem}.npz").exists():
                job = Job.read(order)
                self._holders |= dict.fromkeys(job.tasks, job.output)

    def __contains__(self, task: str) -> bool:
        return task in self._holders

    def __getitem__(self, task: str) -> str:
        """Return the file that holds, or will hold, a task's result."""
        return self._holders[task]

    def add(
        self,
        stage: str,
        label: str,
        tasks: dict[str, Any],
        common: dict[str, Any],
        reads: Iterable[str],
        cost: Cost,
    ) -> None:
        """Order a job, which reads the results of the tasks in `reads`."""
        files = {task: self[task] for task in reads}
        name = re.sub(r"[^A-Za-z0-9]+", "-", label)[:80].strip("-")
        name = f"{name}-{digest(sorted(tasks), files, common)[:10]}".lstrip("-")
        job = Job(stage, name, tasks, common | {"files": files}, sorted(set(files.values())), cost)
        self.ordered.append(job)
        self._holders |= dict.fromkeys(tasks, job.output)

    def note(self, path: str, content: Mapping[str, Any]) -> str:
        """Keep a small file that jobs or later plans read, and return its path."""
        self._notes[path] = content
        return path

    def recall(self, path: str) -> dict[str, Any]:
        return read_json(self.root / path) if (self.root / path).exists() else {}

    def commit(self) -> None:
        orders = {job.order: asdict(job) for job in self.ordered}
        for path, content in (self._notes | orders).items():
            # An unchanged file keeps its date, by which Snakemake judges it.
            if self.recall(path) != content:
                write_json(self.root / path, content)
