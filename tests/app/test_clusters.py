import os
from types import SimpleNamespace

import pytest

from cuefuse.app.command import silent_waiting


def test_status_and_cancel_commands_are_asked_for():
    commands = {"submit_cmd": "qsub", "cancel_cmd": "qdel"}
    assert "--cluster-generic-status-cmd" in silent_waiting(
        SimpleNamespace(**commands, status_cmd=None)
    )
    assert not silent_waiting(SimpleNamespace(**commands, status_cmd="./status"))
    assert not silent_waiting(None)


@pytest.mark.parametrize(("kind", "warns"), [("none", True), ("slurmdbd", False)])
def test_slurm_without_accounting_is_named(tmp_path, monkeypatch, kind, warns):
    (tmp_path / "scontrol").write_text(
        f"#!/bin/sh\necho AccountingStorageType = accounting_storage/{kind}"
    )
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert ("squeue" in str(silent_waiting(SimpleNamespace(status_command="sacct")))) == warns
