"""What the rules ask: which file a job makes, what it reads, and what it needs.

Snakemake's main process plans a data set when a job first concerns it. Jobs on other machines read
that plan, and list no image.
"""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.cli import parse_config
from snakemake.settings.enums import RerunTrigger

from cuefuse._native.memory import without_collections
from cuefuse.config.experiments import Experiment, experiments_by_dataset
from cuefuse.config.merge import load_settings, read_settings
from cuefuse.config.schema import Settings
from cuefuse.config.sources import dataset_names, is_present
from cuefuse.datasets.download import how_to_get
from cuefuse.errors import InputError, listing, unknown
from cuefuse.hashing import digest
from cuefuse.pipeline.box_files import every_box_file
from cuefuse.pipeline.clusters import silent_waiting
from cuefuse.pipeline.contents import Contents, Shown
from cuefuse.pipeline.costs import cost_of
from cuefuse.pipeline.files import File, every_file
from cuefuse.pipeline.job import is_current, main_logger
from cuefuse.pipeline.lock import take_lock
from cuefuse.pipeline.plan import plan_dataset
from cuefuse.pipeline.work_folder import check_results_are_ours
from cuefuse.results.record import DatasetPlan, file_name
from cuefuse.results.run import CACHE, plan_path, read_plan
from cuefuse.storage.files import write_json

# Raise this when the same scores would give other tables, figures or reports.
_RESULTS_VERSION = 4
_DISK_MB_TO_MENTION = 1000


@contextmanager
def _one_message() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        # Snakemake would bury any other exception in a traceback.
        main_logger.error("cuefuse: error: %s", error)
        raise SystemExit(1) from None


def _settings(config: Mapping[str, Any], workflow: Any) -> Settings:
    given, launched_in = workflow.config_settings, Path(workflow.workdir_init)
    # A module's config, or a program's, comes as values and not as text.
    pairs = list(given.config_args or ())
    if config != given.overwrite_config or parse_config(pairs) != dict(given.config):
        return load_settings(config, workflow.configfiles, launched_in)
    # Snakemake's own reading loses repeated keys, and takes names such as 2024_06 for numbers.
    return read_settings(given.configfiles, pairs, launched_in)


class Planner:
    def __init__(self, config: Mapping[str, Any], workflow: Any) -> None:
        self._workflow = workflow
        self._results = Path(workflow.modifier.path_modifier.prefix or "", "results")
        self._cache = self._results / CACHE
        self._plans: dict[str, DatasetPlan] = {}
        self._files: dict[str, dict[frozenset[tuple[str, str]], File[Any]]] = {}
        self._is_whole_run = self._is_saved = self._is_entered = False
        with _one_message():
            self.settings = _settings(config, workflow)
        self.config_names = [os.path.relpath(file) for file in workflow.configfiles]

    def file(self, wildcards: Any) -> Any:
        """Return the intermediate that a job with these wildcards makes."""
        parts = dict(wildcards.items())
        folder = parts.pop("dataset")
        with _one_message():
            if folder not in self._files:
                names = {file_name(name): name for name in dataset_names(self.settings)}
                if folder not in names:
                    raise unknown("data set", folder, names)
                plan = self.plans([names[folder]])[names[folder]]
                files = every_file(plan, every_box_file(plan))
                self._files[folder] = {frozenset(f.wildcards.items()): f for f in files}
            if frozenset(parts.items()) not in self._files[folder]:
                raise InputError(f"These settings make no {'/'.join(parts.values())} of {folder}.")
        return self._files[folder][frozenset(parts.items())]

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        return math.ceil(cost_of(self.file(wildcards)).memory_mb * 2 ** (attempt - 1))

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return math.ceil(cost_of(self.file(wildcards)).seconds / 60 * 2 ** (attempt - 1))

    @cached_property
    def contents(self) -> Contents:
        """What each of the run's results shows."""
        with _one_message():
            present = self._present
            sizes = {
                name: {e.name: e.classifier.length_for(1) for e in experiments}
                for name, (_, experiments) in self._experiments.items()
            }
        return Contents(self.settings, present, sizes, self.plans)

    def key(self, shown: Shown) -> str:
        """Identify what a result at a fixed path is made from."""
        settings = self.settings.model_dump(mode="json")
        return digest(_RESULTS_VERSION, settings, self.contents.datasets, shown.identity())

    def force_if_stale(self, shown: Shown, record: str) -> bool:
        path = self._results.parent / record
        key = self.key(shown)
        # So that `cuefuse train` can tell this run's model from an earlier one.
        main_logger.info("", extra={"results": {"record": str(path.absolute()), "key": key}})
        if is_stale := not is_current(path, key):
            self._workflow.dag.forcefiles.add(str(path))
        return is_stale

    @property
    def is_forcing(self) -> bool:
        """Whether the command line may make jobs run although their outputs exist."""
        asked, execution = self._workflow.dag_settings, self._workflow.execution_settings
        is_redoing = asked.force_incomplete and execution and not execution.ignore_incomplete
        # As a module, the workflow has no profile of its own, so an edited script counts too.
        heeds_edits = set(asked.rerun_triggers) - {RerunTrigger.MTIME}
        return bool(asked.forcerun or asked.forcetargets or is_redoing or heeds_edits)

    def plans(self, names: Iterable[str]) -> dict[str, DatasetPlan]:
        names = list(names)
        with _one_message(), without_collections():
            if not self._workflow.is_main_process:
                return {name: read_plan(self._cache, self.settings.name, name) for name in names}
            self._enter_folder()
            waiting = (name for name in names if name not in self._plans)
            planned = [plan_dataset(n, *self._experiments[n], self._cache) for n in waiting]
            for plan, writers in planned:
                for path, write in writers.items():
                    write(self._cache / path)
                self._save(plan.name, plan.as_json())
                self._plans[plan.name] = plan
                for note in plan.description.notes:
                    main_logger.warning("cuefuse: %s: %s", plan.name, note)
        return {name: self._plans[name] for name in names}

    def plan_files(self, shown: Shown) -> list[str]:
        """Return the plans that a result's job opens, the run's first."""
        if not self._is_saved:
            with _one_message():
                self._enter_folder()
            contents, settings = (
                self.contents,
                self.settings.model_dump(mode="json", exclude_unset=True),
            )
            with _one_message():
                self._save(
                    None,
                    {"settings": settings, "sizes": contents.sizes, "datasets": contents.datasets},
                )
            self._is_saved = True
        return [plan_path(self.settings.name, name) for name in (None, *shown.plans)]

    def shown(self, table: str = "", analysis: str = "", figure: str = "") -> Shown:
        with _one_message():
            if table or analysis:
                return self.contents.table(table) if table else self.contents.analysis(analysis)
            shown = self.contents.figure(figure) if figure else self.contents.everything()
        if not (figure or self._is_whole_run):
            self._is_whole_run = True
            for message in self._absent():
                main_logger.warning("cuefuse: %s", message)
            if self._workflow.output_settings.dryrun:
                self.mention_disk(0)
        return shown

    def locations(self, locations: str) -> Shown:
        with _one_message():
            return self.contents.locations(locations)

    def claims(self) -> Shown:
        with _one_message():
            return self.contents.claims()

    def benchmarks(self, _: Any) -> dict[str, list[str]]:
        """Return the benchmark files of all the jobs that the run rests on, by stage."""
        stages = defaultdict(list)
        for plan in self.plans(self.contents.datasets).values():
            for file in every_file(plan):
                path = (self._results / "_logs" / file.path).with_suffix(".tsv")
                stages[file.folder].append(str(path))
        return dict(stages)

    def mention_disk(self, least: float = _DISK_MB_TO_MENTION) -> None:
        disk = sum(cost_of(f).disk_mb for plan in self._plans.values() for f in every_file(plan))
        if self._is_whole_run and disk > least:
            main_logger.warning(
                f"cuefuse: The run's intermediates take about {disk:,.0f} MB in all."
            )

    def lift_default_rate_limit(self) -> None:
        """Under a limit, each finished job leaves a timer that wakes the scheduler every second."""
        scheduler = self._workflow.scheduler
        if (limit := scheduler.job_rate_limiter) and (limit.max_jobs, limit.timespan) == (100, 1):
            scheduler.job_rate_limiter = None

    def warn_of_silent_waiting(self) -> None:
        if warning := silent_waiting(self._workflow.executor_settings):
            main_logger.warning("cuefuse: %s", warning)

    def print_summary(self) -> None:
        folder = self._results / self.settings.name
        if self._is_whole_run and (folder / "summary.txt").exists():
            print((folder / "summary.txt").read_text(encoding="utf-8"))
            print(f"Results are in {folder}")

    def download_arguments(self, _: Any) -> list[str]:
        settings = self.settings
        with _one_message():
            if not (settings.data and settings.datasets):
                raise InputError("Say what to fetch, and where to: --config data=DIR datasets=NAME")
        return [settings.data, ",".join(settings.datasets), *filter(None, [settings.download_from])]

    def _enter_folder(self) -> None:
        if self._is_entered or not self._workflow.is_main_process:
            return
        self._is_entered = True
        if not self._workflow.output_settings.dryrun:
            self._lock = take_lock(Path(), "run")
        check_results_are_ours(self._results, self.settings, self.config_names)

    @cached_property
    def _experiments(self) -> dict[str, tuple[Settings, list[Experiment]]]:
        return experiments_by_dataset(self.settings)

    @cached_property
    def _present(self) -> list[str]:
        wanted = (n for n, (_, experiments) in self._experiments.items() if experiments)
        if present := [name for name in wanted if is_present(name, self.settings)]:
            return present
        raise InputError(
            f"{self.settings.data} holds none of the data sets:{listing(self._absent())}"
        )

    def _absent(self) -> list[str]:
        data = Path(self.settings.data or "")
        return [
            f"{name}: Not run, since it is absent. {how_to_get(name, data)}"
            for name, (_, experiments) in self._experiments.items()
            if experiments and not is_present(name, self.settings)
        ]

    def _save(self, dataset: str | None, content: dict[str, Any]) -> None:
        path = self._cache / plan_path(self.settings.name, dataset)
        # A dry run must not change the plan under a real one.
        if not (self._workflow.output_settings.dryrun and path.exists()):
            write_json(path, content)
