"""What made a run."""

import datetime
import os
import platform
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from cuefuse.home import COMMAND_VARIABLE, HOME
from cuefuse.jobs.record import DatasetRecord
from cuefuse.model.training_record import versions


def provenance(records: list[DatasetRecord]) -> dict[str, Any]:
    packages, commit = versions(), _git("rev-parse", "HEAD")
    steps = (step["settings"] for record in records for step in record.steps.values())
    networks = (step for step in steps if "model_hash" in step)
    return {
        "commit": commit,
        "dirty": bool(commit and _git("status", "--porcelain", "--untracked-files=no")),
        "version": packages.get("cuefuse"),
        "date": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "processor": _processor(),
        "packages": packages,
        "command": os.environ.get(COMMAND_VARIABLE),
        "networks": {n["model"]: n["model_hash"] or n["revision"] for n in networks},
        "datasets": {record.name: record.hash for record in records},
    }


def _git(*arguments: str) -> str | None:
    """An installed wheel has no commit, even inside some other project's checkout."""
    with suppress(OSError, subprocess.CalledProcessError):
        if (HOME / ".git").exists():
            command = ["git", "-C", str(HOME), *arguments]
            return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    return None


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", details.read_text() if details.exists() else "")
    return found[1] if found else platform.processor() or platform.machine()
