"""Where the rules find their jobs.

Snakemake's main process plans a data set when a job first concerns it. Jobs on other machines read
that plan, and list no image.
"""

import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from cuefuse._native.memory import without_collections
from cuefuse.app.command import silent_waiting
from cuefuse.app.snakemake_internals import Invocation, fork_local_jobs
from cuefuse.app.work_folder import check_results_are_ours, take_lock
from cuefuse.config.experiments import Experiment, experiments_by_dataset
from cuefuse.config.merge import load_settings, read_settings
from cuefuse.config.schema import Settings
from cuefuse.config.sources import absent_datasets, present_datasets
from cuefuse.errors import InputError, unknown
from cuefuse.home import COMMAND_VARIABLE
from cuefuse.jobs.context import is_current, main_logger
from cuefuse.jobs.dataset import plan_dataset
from cuefuse.jobs.plan import Job
from cuefuse.jobs.record import CACHE, DatasetRecord, plan_path
from cuefuse.jobs.results import RunPlan, write_results
from cuefuse.storage.files import read_json, write_json
from cuefuse.storage.user_cache import trim_cache
from cuefuse.text import file_name

_DISK_MB_TO_MENTION = 1000

#: One of the functions in `result_jobs`.
ResultRule = Callable[..., Job]


@contextmanager
def _one_message() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        # Snakemake would bury any other exception in a traceback.
        main_logger.error("cuefuse: error: %s", error)
        raise SystemExit(1) from None


class Planner:
    def __init__(self, config: Mapping[str, Any], workflow: Any) -> None:
        self._call = call = Invocation(workflow)
        self._results = call.prefix / "results"
        #: By data set's folder: its jobs, by the rest of their first output's path below the stage.
        self._jobs: dict[str, dict[str, Job]] = {}
        self._made: set[str] = set()
        self._is_whole_run, self._result = False, cache(self._plan_result)
        files = [*call.declared_files, *call.given_files]
        self.config_names = list(map(os.path.relpath, files))
        os.environ.setdefault(COMMAND_VARIABLE, shlex.join(["snakemake", *sys.argv[1:]]))
        with _one_message():
            # Snakemake's own reading loses repeated keys, and takes names like 2024_06 for numbers.
            if call.is_from_text(config):
                self.settings = read_settings(files, call.pairs, call.launched_in)
            else:
                self.settings = load_settings(config, files, call.launched_in)

    def outputs_of(self, rule: str) -> Callable[[Any], list[str]]:
        """Return an input function: the files of another rule that a job reads."""
        return self.planned(rule)

    def planned(self, kind: str, of: ResultRule | None = None) -> Callable[[Any], list[str]]:
        """Return an input function: the files of some kind that planning lists for a job."""
        return lambda wildcards: self._marked(self._find(wildcards, of), kind)

    def param(self, name: str, of: ResultRule | None = None) -> Callable[[Any], Any]:
        """`of` plans the rule's jobs, if it makes a result and not an intermediate."""
        return lambda wildcards: self._find(wildcards, of).params[name]

    @property
    def resources(self) -> dict[str, Callable[[Any, int], int]]:
        """A retry doubles both."""

        def function(name: str) -> Callable[[Any, int], int]:
            return lambda wildcards, attempt: (
                int(self._find(wildcards).resources[name]) * 2 ** (attempt - 1)
            )

        return {name: function(name) for name in ("mem_mb", "runtime")}

    def _find(self, wildcards: Any, rule: ResultRule | None = None) -> Job:
        """Return a result's job, or else the one that makes `_cache/{dataset}/STAGE/{step}/...`."""
        with _one_message():
            if rule:
                return self._result(rule, *wildcards)
            if wildcards.dataset not in self._jobs:
                self._load_jobs(wildcards.dataset)
            name = "/".join(filter(None, map(wildcards.get, ("step", "split", "shard", "part"))))
            if name not in self._jobs[wildcards.dataset]:
                raise InputError(f"These settings make no {name} of {wildcards.dataset}.")
        return self._jobs[wildcards.dataset][name]

    def _plan_result(self, rule: ResultRule, *names: str) -> Job:
        job = rule(self._run, *names)
        record, key = self._results / job.outputs[0], job.params["key"]
        # So that `cuefuse train` can tell this run's model from an earlier one.
        main_logger.info("", extra={"results": {"record": str(record.absolute()), "key": key}})
        if not is_current(record, key):
            self._call.force(record)
        if rule is write_results:
            self._announce()
        return job

    def _announce(self) -> None:
        """Say what the whole run lacks, and what it takes."""
        self._is_whole_run = True
        for message in absent_datasets(self.settings, self._experiments):
            main_logger.warning("cuefuse: %s", message)
        disk = sum(
            job.resources["disk_mb"] for jobs in self._jobs.values() for job in jobs.values()
        )
        if self._call.is_dry or disk > _DISK_MB_TO_MENTION:
            main_logger.warning(
                f"cuefuse: The run's intermediates take about {disk:,.0f} MB in all."
            )

    def _marked(self, job: Job, name: str) -> list[str]:
        """Flag inputs as `ancient`: a path says what its file was made from, so dates add nothing.

        Snakemake does not propagate a forced rerun through such inputs, so we drop the flag there.
        """
        is_forcing = self._call.is_forcing
        if name == "results":
            is_due = is_forcing or not is_current(self._results / job.outputs[0], job.params["key"])
            forced = set(job.inputs[name]) if is_due else set()
        else:
            forced = self._made if is_forcing else set()
        return [
            f"results/{p}" if p in forced else ancient(f"results/{p}") for p in job.inputs[name]
        ]

    def on_start(self) -> None:
        trim_cache()
        self._call.lift_default_rate_limit()
        if warning := silent_waiting(self._call.executor_settings):
            main_logger.warning("cuefuse: %s", warning)

    def on_success(self) -> None:
        folder = self._results / self.settings.name
        if self._is_whole_run and (folder / "summary.txt").exists():
            print(
                f"{(folder / 'summary.txt').read_text(encoding='utf-8')}\nResults are in {folder}"
            )

    def every_result(self, wildcards: Any) -> list[str]:
        return [
            f"results/{file}" for file in self._find(wildcards, write_results).inputs["results"]
        ]

    @cached_property
    def _experiments(self) -> dict[str, tuple[Settings, list[Experiment]]]:
        return experiments_by_dataset(self.settings)

    @cached_property
    def _run(self) -> RunPlan:
        datasets = present_datasets(self.settings, self._experiments)
        sizes = {
            name: {e.name: e.classifier.length_for(1) for e in experiments}
            for name, (_, experiments) in self._experiments.items()
        }
        if not self._call.is_dry:
            self._lock = take_lock(Path(), "run")
            if self._call.is_main:
                fork_local_jobs()
        check_results_are_ours(self._results, self.settings, self.config_names)
        return RunPlan(self.settings, datasets, sizes, cache(self._plan))

    def _plan(self, name: str) -> DatasetRecord:
        run, settings = self._run, self.settings.model_dump(mode="json", exclude_unset=True)
        with without_collections():
            record, jobs, writers = plan_dataset(name, *self._experiments[name], self._results)
            for path, write in writers.items():
                write(self._results / path)
        plans = {
            plan_path(self.settings.name): {
                "settings": settings,
                "sizes": run.sizes,
                "datasets": run.datasets,
            },
            plan_path(self.settings.name, name): asdict(record),
            self._jobs_path(file_name(name)): {"jobs": list(map(vars, jobs))},
        }
        for path, content in plans.items():
            # A dry run must not change the plan under a real one.
            if not (self._call.is_dry and (self._results / path).exists()):
                write_json(self._results / path, content)
        self._index(file_name(name), jobs)
        for note in record.description.notes:
            main_logger.warning("cuefuse: %s: %s", name, note)
        return record

    def _load_jobs(self, folder: str) -> None:
        if not self._call.is_main:
            stored = read_json(self._results / self._jobs_path(folder))["jobs"]
            self._index(folder, [Job(**job) for job in stored])
        elif name := next((n for n in self._run.datasets if file_name(n) == folder), None):
            self._run.record(name)
        else:
            raise unknown("data set", folder, map(file_name, self._run.datasets))

    def _jobs_path(self, folder: str) -> str:
        return f"{CACHE}/_runs/{self.settings.name}/jobs/{folder}.json"

    def _index(self, folder: str, jobs: list[Job]) -> None:
        self._jobs[folder] = {
            job.outputs[0].split("/", 3)[3].rpartition(".")[0]: job for job in jobs
        }
        self._made.update(output for job in jobs for output in job.outputs)
