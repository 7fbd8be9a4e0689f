"""The wheel, installed in an empty environment outside the checkout."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil
import pytest

from cuefuse import Model
from tests.running import (
    CHECKOUT,
    DISTRIBUTED,
    SMALL,
    STAGES,
    call,
    predictions,
    stored_files,
    write_config,
)

pytestmark = pytest.mark.slow
UV = shutil.which(
    "uv", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
)


def install(folder, *options):
    call([UV, "build", "--wheel", "--out-dir", folder, CHECKOUT])
    call([UV, "venv", "--python", sys.executable, folder / "env"])
    wheel = f"cuefuse[slurm,cluster] @ {next(folder.glob('*.whl'))}"
    command = [UV, "pip", "install", "--compile-bytecode", "--python", folder / "env"]
    call([*command, wheel, *options], cwd=folder)
    return folder / "env/bin"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    programs = install(tmp_path_factory.mktemp("installed"))
    # Compiling the same loops again would take a minute.
    package = next(programs.parent.glob("lib/*/site-packages/cuefuse"))
    for loops in CHECKOUT.glob("src/cuefuse/**/__pycache__/loops-*"):
        target = package / loops.relative_to(CHECKOUT / "src/cuefuse")
        shutil.copytree(loops, target, ignore=shutil.ignore_patterns(".partial-*"))
    return programs


def test_train_on_soccer_and_predict_with_the_lowest_declared_versions(data, tmp_path):
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = declared["optional-dependencies"]
    lowest = [*declared["dependencies"], *extras["slurm"], *extras["cluster"]]
    installed = install(tmp_path, "--resolution", "lowest-direct", *lowest)
    options = ["--out", "m", "--preset", "fast", "--config", "splits=2"]
    trained = call([installed / "cuefuse", "train", data / "soccer", *options], cwd=tmp_path)
    assert "over 2 folds" in trained.stdout and "rule " not in trained.stderr
    assert "Warning" not in trained.stderr
    shutil.rmtree(tmp_path / "m.work")
    labels = pd.read_csv(
        io.StringIO(
            call([installed / "cuefuse", "predict", "m", data / "soccer"], cwd=tmp_path).stdout
        )
    )
    assert (
        len(labels) == 280
        and (labels["path"].str.split("/").str[-2] == labels["label"]).mean() > 0.95
    )


def test_the_plain_wheel_is_light_and_trains_auto_with_its_network(installed, drawn, tmp_path):
    (packages,) = installed.parent.glob("lib/*/site-packages")
    files = (file for file in packages.rglob("*.*") if file.is_file() and file.suffix != ".pyc")
    assert sum(file.stat().st_size for file in files) < 1.3e9 and not (packages / "torch").exists()
    for name in ("red_star", "blue_disc"):
        shutil.copytree(drawn / name, tmp_path / "photos" / name)
    train = ["train", "photos", "--out", "m", "--config", "splits=1"]
    call([installed / "cuefuse", *train], cwd=tmp_path)
    assert "network" in call([installed / "cuefuse", "info", "m"], cwd=tmp_path).stdout


def test_predicts_where_nothing_can_be_written(installed, finished, drawn, tmp_path):
    # Permissions do not stop root, so each place for Numba's cache is blocked by a file.
    package = shutil.copytree(
        next(installed.parent.glob("lib/*/site-packages/cuefuse")),
        tmp_path / "cuefuse",
        ignore=lambda *_: ["__pycache__"],
    )
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {"PYTHONPATH": str(tmp_path), "HOME": str(tmp_path / "home")}
    model, image = finished / "results/small/model.cuefuse", drawn / "red_star/00.png"
    done = call([installed / "cuefuse", "predict", model, image], env=environment)
    assert Model.load(model).predict(image)[0] in done.stdout.splitlines()[1].split(",")
    assert not list(tmp_path.rglob("*.nbc"))


def test_serves_as_a_snakemake_module(installed, finished, drawn, tmp_path):
    (tmp_path / "Snakefile").write_text(
        "from cuefuse.home import HOME\n"
        "module cuefuse:\n"
        "    snakefile: str(HOME / 'workflow/Snakefile')\n"
        f"    config: {SMALL | {'images': str(drawn)}}\n"
        "    prefix: 'vision'\n"
        "use rule * from cuefuse as cuefuse_*\n"
    )
    call([installed / "snakemake", "--cores", "2", "cuefuse_all"], cwd=tmp_path)
    assert predictions(tmp_path / "vision").equals(predictions(finished))


SLURM_OPTIONS = [
    *("--slurm-status-command", "squeue", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
]
#: A scheduler that kills the first job that it is given.
SCHEDULER = {
    "submit": 'echo "$1 $2" >> submitted\n'
    "id=$(wc -l < submitted)\n[ $id = 1 ] && echo failed > $id.state\n"
    '[ $id = 1 ] || (sh "$3" && s=success || s=failed; echo $s > $id.state) >/dev/null 2>&1 &\n'
    "echo $id",
    "status": "grep . $1.state 2>/dev/null || echo running",
    "cancel": "true",
}


def test_generic_scheduler_gives_the_local_results_though_it_kills_a_job(
    installed, finished, drawn, tmp_path
):
    submit = ["--seconds-between-status-checks", "1"]
    for name, script in SCHEDULER.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        resources = " {resources.mem_mb} {resources.runtime}" * (name == "submit")
        submit += [f"--cluster-generic-{name}-cmd", f"{tmp_path / name}{resources}"]
    config = write_config(tmp_path, SMALL | {"images": str(drawn)})
    call(
        [
            installed / "cuefuse",
            "run",
            "--profile",
            "cluster",
            "--jobs",
            "2",
            *submit,
            "--configfile",
            config,
        ],
        cwd=tmp_path,
    )
    assert predictions(tmp_path).equals(predictions(finished))
    # The three pyramids share a job, and one job is submitted twice.
    n_jobs = sum(len(stored_files(tmp_path, stage)) for stage in STAGES) - 2 + 1
    assert len((tmp_path / "submitted").read_text().splitlines()) == n_jobs


@pytest.mark.skipif(
    not shutil.which("slurmctld") or os.geteuid(), reason="needs Slurm's daemons, and root"
)
def test_training_through_slurm_gives_the_local_results(installed, finished, drawn, tmp_path):
    as_finished = {"extends": "default", "only": ["compact"], "split": {"train": 0.7}}
    config = write_config(tmp_path, SMALL | as_finished)
    train = [
        installed / "cuefuse",
        "train",
        drawn,
        "--out",
        "m",
        "--configfile",
        config,
        "--profile",
        "slurm",
    ]
    watched = [
        CHECKOUT / ".ci/with-slurm",
        sys.executable,
        Path(__file__).with_name("slurm_memory.py"),
    ]
    done = call([*watched, *train, "--", *SLURM_OPTIONS], cwd=tmp_path, timeout=600)
    assert (jobs := json.loads(done.stdout)) and all(held <= asked for asked, held in jobs)
    expected = predictions(finished).query("experiment == 'compact'")
    assert predictions(tmp_path / "m.work").equals(expected)
    assert "SLURM jobid" in "".join(
        log.read_text() for log in tmp_path.glob("m.work/.snakemake/log/*")
    )
    assert len(Model.load(tmp_path / "m").classes) == 9


@pytest.mark.skipif(
    not shutil.which("slurmctld") or os.geteuid(), reason="needs Slurm's daemons, and root"
)
def test_distributed_fit_through_slurm_survives_a_killed_job(installed, drawn, tmp_path):
    config = write_config(tmp_path, DISTRIBUTED | {"images": str(drawn)})
    run = [installed / "cuefuse", "run", "results/divided/tables/all.csv", "--configfile", config]
    call([*run, "--cores", "2"], cwd=tmp_path)
    (scores,) = tmp_path.glob("results/_cache/*/scores/*/*")
    expected = pd.read_parquet(scores)["scores"].map(list)
    for stage in ("classes", "scores"):
        shutil.rmtree(scores.parents[2] / stage)
    shutil.rmtree(tmp_path / "results/divided")

    command = [CHECKOUT / ".ci/with-slurm", *run, "--profile", "slurm", *SLURM_OPTIONS]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        killer = ThreadPoolExecutor().submit(kill_a_job, process, tmp_path, "fit_classes.py")
        assert "Trying to restart job" in process.communicate(timeout=600)[1]
    assert killer.result() and not process.returncode
    assert pd.read_parquet(scores)["scores"].map(list).equals(expected)


def kill_a_job(run, folder, script):
    while run.poll() is None:
        for process in psutil.process_iter(["cmdline"]):
            words = process.info["cmdline"] or [""]
            if len(words) == 2 and words[1].startswith(str(folder)) and words[1].endswith(script):
                return process.kill() or True
        time.sleep(0.05)
    return False
