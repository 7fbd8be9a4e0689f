"""Machines that differ from a developer's."""

import os
import re
import shutil
import tomllib
from importlib.metadata import PackageNotFoundError

import pytest

from cuefuse.model import training_record
from tests.images.test_dicom import dicom
from tests.images.test_loading import PICTURE
from tests.running import CHECKOUT, SMALL, cuefuse, write_config


def test_no_call_is_one_that_windows_lacks():
    calls = re.compile(r"pass_fds|select\.poll|os\.preadv?\(|import (fcntl|resource)|os\.fork")
    assert not [file for file in CHECKOUT.glob("src/**/*.py") if calls.search(file.read_text())]


def test_the_metadata_bound_python_and_onnx_runtime():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == ">=3.11,<3.14"
    assert "onnxruntime>=1.21" in project["dependencies"]


def test_other_builds_of_the_libraries_are_recorded(monkeypatch):
    def version(name):
        if name in ("onnxruntime", "opencv-python-headless"):
            raise PackageNotFoundError(name)
        return "1"

    monkeypatch.setattr(training_record, "version", version)
    assert {"onnxruntime-gpu", "opencv-python"} <= training_record.versions().keys()


@pytest.mark.slow
def test_training_needs_no_home_folder(drawn, tmp_path):
    (home := tmp_path / "home").touch()
    environment = {k: v for k, v in os.environ.items() if "XDG" not in k} | {"HOME": str(home)}
    config = write_config(tmp_path, SMALL | {"extends": "default", "only": ["compact"]})
    done = cuefuse("train", drawn, "--out", tmp_path / "m", "--configfile", config, env=environment)
    assert "Model:" in done.stdout


def test_predict_reads_dicom_and_names_all_that_it_passes_over(finished, drawn, tmp_path):
    shutil.copy(drawn / "red_disc/00.png", tmp_path / ".hidden.png")
    for name, content in (("IM0001", dicom(PICTURE, "RGB")), ("a.psd", b"8BPS"), ("a.mp4", b"")):
        (tmp_path / name).write_bytes(content)
    done = cuefuse("predict", finished / "results/small/model.cuefuse", tmp_path, fails=True)
    assert "IM0001" in done.stdout
    assert all(name in done.stderr for name in ("a.psd", "a.mp4", ".hidden.png"))
