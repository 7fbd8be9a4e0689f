"""Users and folders that are not the usual ones."""

import os
import pwd
import shutil
import tempfile

import pytest

from cuefuse import train
from cuefuse.app.command import snakemake_command
from tests.running import SMALL


@pytest.mark.parametrize(
    ("forbidden", "remedy"), [("models", "Give --out another"), ("work/results", "--workdir")]
)
def test_a_folder_that_cannot_be_written_is_refused_at_once(
    drawn, tmp_path, monkeypatch, forbidden, remedy
):
    """Tests may run as root, whom no permission stops."""
    (tmp_path / forbidden).mkdir(parents=True)
    make = tempfile.TemporaryFile

    def refuse(*arguments, dir=None, **options):
        if dir == tmp_path / forbidden:
            raise PermissionError(13, "Permission denied")
        return make(*arguments, dir=dir, **options)

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    with pytest.raises(ValueError, match=f"Cannot write to .*{forbidden}: Permission.*{remedy}"):
        train(drawn, out=tmp_path / "models/new/m", workdir=tmp_path / "work", preset="fast")
    assert not list(tmp_path.glob("work/results/*"))


def test_a_model_is_not_named_as_onnx(drawn, tmp_path):
    with pytest.raises(ValueError, match=r"cuefuse export m\.cuefuse"):
        train(drawn, out=tmp_path / "m.ONNX")


def test_a_user_without_an_account_gets_a_name(monkeypatch):
    for variable in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.setenv(variable, "")
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    snakemake_command([])
    assert os.environ["USER"]


@pytest.mark.slow
def test_a_folder_named_as_a_path_variable_trains(drawn, tmp_path):
    folder = shutil.copytree(drawn, tmp_path / "set <old>")
    settings = SMALL | {"extends": "default", "only": "late_fusion", "tables": {}, "name": None}
    assert len(train(folder, out=folder.with_name("model <new>"), **settings).classes) == 9
    assert (tmp_path / "model <new>.work/results/set _old_/report.html").exists()
