"""We replace only what we wrote, and deliver only what this run made."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tifffile

from cuefuse import Model, load_run
from cuefuse.app import work_folder
from cuefuse.app.cli import main
from cuefuse.app.work_folder import take_lock
from cuefuse.config.merge import load_settings
from cuefuse.datasets.listing import TEST
from cuefuse.errors import InputError
from cuefuse.jobs.lists import ImageTable
from tests.running import SMALL, cuefuse, planned, write_config


@pytest.fixture
def warned(monkeypatch):
    messages = []
    monkeypatch.setattr(work_folder.main_logger, "warning", lambda text, *_: messages.append(text))
    return messages


def test_out_replaces_only_what_cuefuse_wrote(tmp_path, finished, drawn, capsys):
    model, photo = finished / "results/small/model.cuefuse", drawn / "red_star/00.png"
    for name, content in (("labels.csv", b"path,label\n"), ("photo.png", photo.read_bytes())):
        (file := tmp_path / name).write_bytes(content)
        for command in (["train", drawn], ["explain", model, photo]):
            assert main(list(map(str, [*command, "--out", file]))) == 1
            assert "would overwrite" in capsys.readouterr().err and file.read_bytes() == content
    for _ in range(2):
        assert main(list(map(str, ["explain", model, photo, "--out", tmp_path / "why.png"]))) == 0


def test_results_of_the_user_or_of_another_config(tmp_path, finished, drawn, warned):
    settings = load_settings(SMALL | {"images": str(drawn)})
    work_folder.check_results_are_ours(finished / "results", settings, ["settings.yaml"])
    assert not warned
    work_folder.check_results_are_ours(finished / "results", settings, ["other.yaml"])
    assert "results of another config (settings.yaml" in warned[0]
    (tmp_path / "small").mkdir()
    (tmp_path / "small/notes.txt").touch()
    work_folder.check_results_are_ours(tmp_path, settings, [])
    (tmp_path / "small/scores.csv").touch()
    with pytest.raises(InputError, match=r"(?s)did not write.*scores\.csv"):
        work_folder.check_results_are_ours(tmp_path, settings, [])


def test_a_second_run_waits_until_the_first_is_gone(tmp_path, warned):
    (tmp_path / ".snakemake").mkdir()
    script = "import filelock\nwith filelock.FileLock('.snakemake/cuefuse-run.lock'): input('x\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as first:
        first.stdout.readline()
        threading.Timer(0.3, first.kill).start()
        lock = take_lock(tmp_path, "run")
        assert first.wait(5) == -9 and lock.is_locked and "Waiting" in warned[0]


def test_frozen_dictionaries_leave_the_test_images_in_the_test(again, images):
    before = load_run(again / "results/small").manifest
    shutil.copytree(images / "red_star", images / "added")
    for path in (images / "added").iterdir():
        tifffile.imwrite(
            path, np.random.default_rng(int(path.stem)).integers(0, 255, (99, 99), np.uint8)
        )
    config = SMALL | {"images": str(images), "freeze_dictionaries": True}
    record, _, writers = planned(again / "results", **config)
    writers[record.files["manifest"]](again / "manifest.parquet")
    table = ImageTable.read(again / "manifest.parquet")
    tested = set(np.array(table.paths)[table.roles[0] == TEST])
    earlier = set(before["path"][before["splits"].str[0] == "test"])
    assert earlier < tested and len(tested - earlier) == 2
    with pytest.raises(InputError, match="would be left"):
        planned(again / "results", **config | {"seed": 1})


def test_a_few_images_are_not_said_to_fill_the_disk(drawn, tmp_path):
    for path in drawn.glob("red_[sd]*/0[012].png"):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / path.parent.name)
    _, jobs, _ = planned(Path("absent"), images=str(tmp_path), extends="fast", split={"folds": 3})
    assert sum(job.resources["disk_mb"] for job in jobs) < 30


def test_run_reads_names_as_typed_and_takes_no_folder_for_its_profile(drawn, tmp_path):
    (tmp_path / "default").mkdir()
    (tmp_path / "2024_06").symlink_to(drawn)
    config = "--config images=2024_06 split.train=0.5 --config split.test=3 w2c=null only=hue"
    done = cuefuse("run", "--cores", "1", "--dry-run", *config.split(), cwd=tmp_path)
    assert "of 36 training and 27 test images" in done.stderr
    assert "workflow/profiles/default" in done.stderr


@pytest.mark.slow
def test_train_delivers_this_run_s_model_or_none(again, drawn):
    config = write_config(again, SMALL | {"extends": "default", "split": {"train": 0.7}}, "train")
    written, out, kept = config.read_text(), again / "out", again / "results/small/model.cuefuse"
    train = ["train", drawn, "--out", out, "--workdir", again, "--configfile", config]
    train += ["--config", "save_model=split1"]
    assert "was not written" in cuefuse(*train, "classifier.C=2", "--", "--dry-run").stdout
    done = cuefuse(*train, "classifier.C=2", "--", "--until", "build_pyramids", fails=True)
    assert "made no model" in done.stderr and not out.exists()
    whole = kept.read_bytes()
    os.truncate(kept, 5000)
    assert "on 18 images" in cuefuse(*train).stdout
    assert out.read_bytes() == whole and config.read_text() == written


@pytest.mark.slow
def test_a_model_of_deep_images_keeps_their_range(tmp_path, random):
    def picture(name):
        return random.integers(
            *{"dim": (260, 400), "bright": (2600, 4000)}[name], (48, 48), np.uint16
        )

    for name, number in ((name, number) for name in ("dim", "bright") for number in range(6)):
        (tmp_path / "images" / name).mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(tmp_path / "images" / name / f"{number}.tif", picture(name))
    steps = {"colour_names": {"keypoints": "grid"}, "name_words": {"size": 8}}
    config = {"extends": "default", "only": "colour_names", "image_size": 64, "splits": 1}
    file = write_config(tmp_path, config | {"steps": steps})
    done = cuefuse("train", "images", "--out", "m", "--configfile", file, cwd=tmp_path)
    assert "black is 0 and white is 4095" in done.stderr
    hot = picture("bright")
    hot[0, 0] = 4096
    assert Model.load(tmp_path / "m").predict([hot, picture("dim")]).tolist() == ["bright", "dim"]
