"""The same results, however the work is divided or disturbed."""

import os
import resource
import shutil
import signal
import subprocess
import time

import pytest

from tests.running import (
    SMALL,
    STAGES,
    predictions,
    small_run,
    snakemake,
    snakemake_command,
    stored_files,
    write_config,
)

pytestmark = pytest.mark.slow


def test_threads_shards_and_kept_descriptors_change_nothing(finished, drawn, tmp_path):
    threads = [f"{rule}=2" for rule in ("detect_keypoints", "sample_descriptors", "encode_images")]
    small_run(tmp_path, drawn, "--set-threads", *threads, shard_size=40, keep_descriptors=False)
    assert len(stored_files(tmp_path, "encodings")) == 2 * len(stored_files(finished, "encodings"))
    assert stored_files(finished, "descriptors") and not stored_files(tmp_path, "descriptors")
    assert predictions(tmp_path).equals(predictions(finished))


def test_removing_and_relabelling_give_a_fresh_runs_results(again, images, tmp_path):
    (images / "red_star/00.png").unlink()
    shutil.move(images / "red_disc/01.png", images / "blue_disc/moved.png")
    for directory in (again, tmp_path / "fresh"):
        small_run(directory, images)
    assert predictions(again).equals(predictions(tmp_path / "fresh"))


def test_killed_in_every_stage_it_still_ends_with_the_same_results(finished, drawn, tmp_path):
    arguments = ["--configfile", write_config(tmp_path, SMALL | {"images": str(drawn)})]
    logs = [f"*/{stage}/**/*.log" for stage in STAGES]
    for log in (*logs, "_runs/*/figures/*.log", "_runs/*/report.log", "_runs/*/results.log"):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            snakemake_command(tmp_path, *arguments), start_new_session=True, **quiet
        ) as run:
            while not list(tmp_path.glob(f"results/_logs/{log}")):
                assert run.poll() is None
                time.sleep(0.02)
            os.killpg(run.pid, signal.SIGKILL)
    snakemake(tmp_path, *arguments)
    assert predictions(tmp_path).equals(predictions(finished))


def test_a_disk_that_fills_up_is_named_and_spoils_nothing(finished, drawn, tmp_path):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    arguments = ["--configfile", write_config(tmp_path, SMALL | {"images": str(drawn)})]
    output = snakemake(tmp_path, *arguments, fails=True, preexec_fn=fill_up)
    assert "cuefuse: error:" in output and "File too large" in output
    assert not list(tmp_path.rglob(".partial*"))
    snakemake(tmp_path, *arguments)
    assert predictions(tmp_path).equals(predictions(finished))


def test_removing_a_damaged_file_mends_the_run(again, finished, drawn):
    damaged = next(again.glob("results/_cache/*/scores/*/*.parquet"))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    assert f"{damaged.name} is damaged" in small_run(again, drawn, fails=True)
    damaged.unlink()
    small_run(again, drawn)
    assert predictions(again).equals(predictions(finished))
