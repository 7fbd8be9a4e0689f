import subprocess
import sys
from pathlib import Path

import pytest

from cuefuse.core.storage import write_parquet

COUNT_THREADS = """
import os, pathlib, sys
import pyarrow.parquet
from cuefuse.core.storage import read_parquet
before = len(os.listdir("/proc/self/task"))
columns, _ = read_parquet(pathlib.Path(sys.argv[1]))
print(columns, len(os.listdir("/proc/self/task")) - before)
"""


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="Threads are counted in /proc.")
def test_reading_a_table_starts_no_thread_that_could_abort_the_exit(tmp_path):
    write_parquet(tmp_path / "table.parquet", {"image": ["a", "b"]}, {})
    command = [sys.executable, "-c", COUNT_THREADS, tmp_path / "table.parquet"]
    assert subprocess.check_output(command, text=True) == "{'image': ['a', 'b']} 0\n"
