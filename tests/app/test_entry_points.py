"""Every way of starting the workflow reads a config alike, and Snakemake's internals are there."""

import json
import os
import shutil
import sys

import pytest

from cuefuse.config.merge import amend
from cuefuse.home import HOME
from tests.running import SMALL, call, cuefuse, snakemake, write_config

MODULE = (
    "from cuefuse.home import HOME\n"
    "module cuefuse:\n"
    "    snakefile: str(HOME / 'workflow/Snakefile')\n"
    "    config: config\n"
    "use rule * from cuefuse\n"
)


@pytest.mark.parametrize("name", ["fast", "mine"])
def test_cuefuse_snakemake_a_module_and_snakedeploy_agree(drawn, tmp_path, name):
    (tmp_path / "mine.yaml").write_text("steps: {grid: {type: grid, step: 9}}\nonly: [sift]")
    config = HOME / "config/presets/fast.yaml" if name == "fast" else tmp_path / "mine.yaml"
    options = ["-n", "--configfile", config, "--config", f"images={drawn}", "name=2024_06"]
    folders = [tmp_path / way for way in ("run", "clone", "module", "deployed")]
    for folder, start in zip(
        folders, ["", "", "", "configfile: 'config/config.yaml'\n"], strict=True
    ):
        shutil.copytree(HOME / "config", folder / "config")
        (folder / "Snakefile").write_text(start + MODULE)
    cuefuse("run", *options, cwd=folders[0])
    snakemake(folders[1], *options)
    for folder in folders[2:]:
        call([sys.executable, "-m", "snakemake", "all", *options], cwd=folder)
    plans = (folder / "results/_cache/_runs/2024_06/plan.json" for folder in folders)
    first, *others = (json.loads(plan.read_text()) for plan in plans)
    assert others == [first] * 3


def test_the_internals_that_we_use_are_where_they_were(tmp_path):
    (tmp_path / "Snakefile").write_text(
        "from cuefuse.app.snakemake_internals import Invocation\n"
        "call = Invocation(workflow)\n"
        "assert call.is_main and not call.is_dry and call.is_from_text(config) and call.pairs\n"
        "def force(_):\n"
        "    call.force('done')\n"
        "    return []\n"
        "rule a:\n"
        "    input: force\n"
        "    output: touch('done')\n"
        "onstart:\n"
        "    assert workflow.scheduler.job_rate_limiter\n"
        "    call.lift_default_rate_limit()\n"
        "    assert not workflow.scheduler.job_rate_limiter\n"
        "    print('forced', call.is_forcing, call.executor_settings)\n"
    )
    (tmp_path / "done").touch()
    command = [sys.executable, "-m", "snakemake", "-c1", "--rerun-triggers", "mtime", "-C", "ab=1"]
    assert "forced False" in call(command, cwd=tmp_path).stdout


OWN_STEP = """
import multiprocessing, pathlib
from cuefuse.classifiers.svm import Svm

class Telling(Svm):
    def fit(self, training):
        is_fork = multiprocessing.parent_process() is not None
        pathlib.Path("forks.txt").write_text(str(is_fork))
        return super().fit(training)
"""


@pytest.mark.parametrize(("options", "is_fork"), [((), True), (("--set-threads",), False)])
def test_a_job_of_one_thread_is_a_fork_of_a_warm_process(again, drawn, options, is_fork):
    (again / "telling.py").write_text(OWN_STEP)
    threads = (*options, "fit_classifiers=2", "export_model=2") if options else ()
    environment = os.environ | {"PYTHONPATH": str(again)}
    config = amend(SMALL, {"images": str(drawn), "classifier": {"type": "telling:Telling"}})
    snakemake(again, *threads, "--configfile", write_config(again, config), env=environment)
    assert (again / "forks.txt").read_text() == str(is_fork)


def test_no_exit_code_is_lost_when_threads_fork_side_by_side(tmp_path):
    (tmp_path / "job.py").write_text("raise SystemExit(3)")
    (tmp_path / "snakemake").write_text(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "from contextlib import nullcontext\n"
        "if __name__ == '__main__':\n"
        "    from cuefuse.app.forking import run_forked\n"
        "    run = lambda _: run_forked('job.py', '.', nullcontext)\n"
        "    print(set(ThreadPoolExecutor(8).map(run, range(60))))\n"
    )
    assert call([sys.executable, "snakemake"], cwd=tmp_path).stdout == "{3}\n"
