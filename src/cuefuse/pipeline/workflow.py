"""What the rules ask: a job's inputs and resources. Only Snakemake's main process ever plans."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cuefuse.core.errors import InputError
from cuefuse.pipeline.cache import FOLDER, Job

if TYPE_CHECKING:
    from cuefuse.pipeline.plan import Plan

CACHE = f"results/{FOLDER}"


@contextmanager
def _one_message() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        # Snakemake would bury any other exception in a traceback.
        print(f"cuefuse: error: {error}", file=sys.stderr)
        raise SystemExit(1) from None


class Run:
    """A run's settings and, once something asks for it, its plan."""

    def __init__(self, config: Mapping[str, Any], workflow: Any) -> None:
        self._sources = (config, workflow.configfiles, Path(workflow.workdir_init))
        self._is_dry_run = workflow.output_settings.dryrun
        self.results = Path(workflow.modifier.path_modifier.prefix or "", "results")
        self._job = cache(self._read_job)

    @cached_property
    def settings(self) -> Any:
        from cuefuse.settings.files import load_settings

        with _one_message():
            return load_settings(*self._sources)

    @cached_property
    def plan(self) -> "Plan":
        from cuefuse.pipeline.plan import plan_run

        with _one_message():
            plan = plan_run(self.settings, self.results)
        for note in plan.notes:
            print(f"cuefuse: {note}", file=sys.stderr)
        if plan.disk_mb > (0 if self._is_dry_run else 1000):
            print(f"cuefuse: New jobs need about {plan.disk_mb:,.0f} MB of disk.", file=sys.stderr)
        return plan

    def result_inputs(self, _: Any) -> dict[str, Any]:
        return {"order": f"{CACHE}/{self.plan.run}", "files": _in_cache(self.plan.inputs)}

    def inputs(self, stage: str) -> Callable[[Any], dict[str, Any]]:
        def find(wildcards: Any) -> dict[str, Any]:
            job = self._job(stage, wildcards.job)
            return {"order": f"{CACHE}/{job.order}", "files": _in_cache(job.inputs)}

        return find

    def memory_mb(self, stage: str) -> Callable[[Any, int], int]:
        return lambda wildcards, attempt: _grown(
            self._job(stage, wildcards.job).cost.memory_mb, attempt
        )

    def minutes(self, stage: str) -> Callable[[Any, int], int]:
        return lambda wildcards, attempt: _grown(
            self._job(stage, wildcards.job).cost.seconds / 60, attempt
        )

    def download_arguments(self, _: Any) -> list[str]:
        settings = self.settings
        with _one_message():
            if not (settings.data and settings.datasets):
                raise InputError("Say what to fetch, and where to: --config data=DIR datasets=NAME")
        return [settings.data, ",".join(settings.datasets), *filter(None, [settings.download_from])]

    def print_summary(self) -> None:
        folder = self.results / self.settings.name
        if "plan" in self.__dict__ and (folder / "summary.txt").exists():
            print((folder / "summary.txt").read_text(encoding="utf-8"))
            print(f"Results are in {folder}")

    def _read_job(self, stage: str, name: str) -> Job:
        with _one_message():
            return Job.read(self.results / FOLDER / "jobs" / stage / f"{name}.json")


def _in_cache(paths: list[str]) -> list[str]:
    return [f"{CACHE}/{path}" for path in paths]


def _grown(need: float, attempt: int) -> int:
    return math.ceil(need * 2 ** (attempt - 1))
