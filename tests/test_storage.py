import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuefuse.core.storage import write_arrays, write_parquet
from cuefuse.runs.stored_vectors import StoredVectors, widened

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


def test_every_half_widens_as_in_numpy():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    assert_array_equal(widened(halves), halves.astype(np.float32))


def test_stored_vectors_give_any_rows_of_any_shards(tmp_path, random):
    vectors, ids = random.normal(size=(9, 5)).astype(np.float16), np.array(list("abcdefghi"))
    files = [tmp_path / "1.npz", tmp_path / "2.npz"]
    for file, rows in zip(files, (slice(4), slice(4, 9)), strict=True):
        write_arrays(file, [("", {"images": ids[rows]}), ("all", {"vectors": [vectors[rows]]})])
    stored = StoredVectors.open(files, "all/vectors").of(list("hbbea"))
    assert_array_equal(stored, vectors[[7, 1, 1, 4, 0]])
    assert_array_equal(stored[np.array([3, 0])], vectors[[4, 7]])
