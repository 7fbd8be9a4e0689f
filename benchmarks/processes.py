"""What a whole command costs, with all the processes that it starts."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuefuse.app.command import snakemake_command
from cuefuse.home import user_cache

CUEFUSE = Path(sys.executable).with_name("cuefuse")

_NETWORKS = user_cache().absolute() / "networks"


class Usage(NamedTuple):
    seconds: float
    #: The peak of the largest single process.
    memory_gb: float
    #: The peak of the folder that the command ran in, looked at each minute.
    disk_gb: float
    output: str

    def __str__(self) -> str:
        return (
            f"{self.seconds:.0f} s, largest job {self.memory_gb:.1f} GB, disk {self.disk_gb:.1f} GB"
        )


def own_cache(folder: Path) -> dict[str, str]:
    """Return the environment of a user's cache that has the converted networks, and no outputs."""
    cache = folder.absolute() / "user_cache"
    if not cache.exists():
        cache.mkdir(parents=True)
        _NETWORKS.mkdir(parents=True, exist_ok=True)
        (cache / "networks").symlink_to(_NETWORKS)
    return {"CUEFUSE_CACHE": str(cache)}


def measure(command: Sequence[object], folder: Path, cores: int = 2) -> Usage:
    """Run a command in a folder, held to so many cores. Its messages go to `messages.log` there."""
    folder.mkdir(parents=True, exist_ok=True)
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    words = ["taskset", "--cpu-list", allowed, *map(str, command)]
    # Python's own count of a child's peak would start from this process's size.
    words = ["time", "--format", "%M", "--output", "peak.txt", *words]
    sizes, finished = [], threading.Event()

    def watch() -> None:
        while not (sizes and finished.is_set()):
            finished.wait(60)
            sizes.append(
                int(subprocess.run(["du", "-sk", folder], capture_output=True).stdout.split()[0])
            )

    watcher = threading.Thread(target=watch)
    watcher.start()
    started, start_date = time.perf_counter(), time.time()
    with (folder / "messages.log").open("a") as log:
        run = subprocess.run(
            words,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env=os.environ | own_cache(folder),
        )
    seconds = time.perf_counter() - started
    finished.set()
    watcher.join()
    if run.returncode:
        sys.exit(f"{command[0]} failed:\n{(folder / 'messages.log').read_text()[-3000:]}")
    memory = int((folder / "peak.txt").read_text()) * 1024 / 1e9
    # Forked jobs are no children of the command, so `time` misses them.
    logs = (log for log in folder.glob("**/_logs/**/*.log") if log.stat().st_mtime > start_date)
    memory = max([memory, *(logged_peak_mb(log) / 1e3 for log in logs)])
    return Usage(seconds, memory, max(sizes) * 1024 / 1e9, run.stdout)


def logged_peak_mb(log: Path) -> int:
    return int(*re.findall(r"peak of (\d+) MB", log.read_text()))


def workflow(configfile: object, *settings: str, cores: int = 2) -> list[str]:
    options = ["--cores", str(cores), "--configfile", str(configfile), "--config", *settings]
    return snakemake_command(options)
