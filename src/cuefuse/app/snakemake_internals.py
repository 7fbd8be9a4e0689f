"""All that cuefuse needs of Snakemake beyond its public interface.

These attributes may move in any release, so pyproject.toml bounds Snakemake's version from above,
and a test fails if one is gone.
"""

import subprocess
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.benchmark import benchmarked
from snakemake.cli import parse_config
from snakemake.common.configfile import load_configfile
from snakemake.script import PythonScript
from snakemake.settings.enums import RerunTrigger
from snakemake.utils import update_config

from cuefuse.app.forking import run_forked, start_fork_server
from cuefuse.home import HOME

_AS_NEW_PROCESS = PythonScript.execute_script


def fork_local_jobs() -> None:
    """Have Snakemake fork our scripts from a warm process. It still starts and watches each job."""
    if start_fork_server():
        PythonScript.execute_script = _as_fork


def _as_fork(script: Any, fname: str, edit: bool = False) -> None:
    has_own_setting = script.conda_env or script.container_img or script.env_modules
    is_ours = script.is_local and Path(script.local_path).resolve().is_relative_to(
        HOME / "workflow"
    )
    if has_own_setting or script.shadow_dir or script.threads > 1 or not is_ours:
        return _AS_NEW_PROCESS(script, fname, edit)
    watch = partial(benchmarked, benchmark_record=script.bench_record)
    if code := run_forked(fname, script.resources["tmpdir"], watch):
        raise subprocess.CalledProcessError(code, fname)
    return None


class Invocation:
    """One start of Snakemake, as its `workflow` object shows it."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        #: A module's prefix; the folder where the command was typed; whether jobs start from here.
        self.prefix = Path(workflow.modifier.path_modifier.prefix or "")
        self.launched_in = Path(workflow.workdir_init)
        self.is_main: bool = workflow.is_main_process
        self.is_dry: bool = workflow.output_settings.dryrun
        #: The command line's config files, those that a Snakefile declares, and the KEY=VALUEs.
        self.given_files = list(map(Path, workflow.config_settings.configfiles))
        self.declared_files = list(map(Path, workflow.configfiles[len(self.given_files) :]))
        self.pairs = list(workflow.config_settings.config_args or ())

    def is_from_text(self, config: Mapping[str, Any]) -> bool:
        """Whether a config is just what Snakemake made of those files and pairs."""
        merged: dict[str, Any] = {}
        for file in (*self.declared_files, *self.given_files):
            update_config(merged, load_configfile(file))
        update_config(merged, parse_config(self.pairs))
        return merged == config

    @property
    def executor_settings(self) -> Any:
        return self._workflow.executor_settings

    @property
    def is_forcing(self) -> bool:
        """Whether the command line may make jobs run although their outputs exist."""
        asked, execution = self._workflow.dag_settings, self._workflow.execution_settings
        is_redoing = asked.force_incomplete and execution and not execution.ignore_incomplete
        # As a module, the workflow has no profile of its own, so an edited script counts too.
        heeds_edits = set(asked.rerun_triggers) - {RerunTrigger.MTIME}
        return bool(asked.forcerun or asked.forcetargets or is_redoing or heeds_edits)

    def force(self, output: Path) -> None:
        self._workflow.dag.forcefiles.add(str(output))

    def lift_default_rate_limit(self) -> None:
        """Under a limit, each finished job leaves a timer that wakes the scheduler every second."""
        scheduler = self._workflow.scheduler
        if (limit := scheduler.job_rate_limiter) and (limit.max_jobs, limit.timespan) == (100, 1):
            scheduler.job_rate_limiter = None
