import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuefuse._native.float16 import as_float32
from cuefuse.cues.sift import Sift
from cuefuse.dictionary.kmeans import KMeans
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.jobs.encodings import write_encodings
from cuefuse.jobs.features import Features
from cuefuse.jobs.pyramids import write_pyramids
from cuefuse.keypoints.samplers import Grid
from cuefuse.steps.words import WordLists
from cuefuse.storage.files import DamagedFileError
from cuefuse.storage.npz import array_place, write_arrays
from cuefuse.storage.parquet import write_parquet
from cuefuse.storage.rows import StoredRows
from cuefuse.storage.user_cache import add_to_cache, trim_cache

COUNT_THREADS = """
import os, pathlib, sys
import pyarrow.parquet
from cuefuse.storage.parquet import read_parquet
before = len(os.listdir("/proc/self/task"))
columns, _ = read_parquet(pathlib.Path(sys.argv[1]))
print(columns, len(os.listdir("/proc/self/task")) - before)
"""


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="Threads are counted in /proc.")
def test_reading_a_table_starts_no_thread_that_could_abort_the_exit(tmp_path):
    write_parquet(tmp_path / "table.parquet", [{"image": ["a"]}, {"image": ["b"]}], {})
    command = [sys.executable, "-c", COUNT_THREADS, tmp_path / "table.parquet"]
    assert subprocess.check_output(command, text=True) == "{'image': ['a', 'b']} 0\n"


def test_every_float16_converts_as_in_numpy():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    assert_array_equal(as_float32(values), values.astype(np.float32))


@pytest.mark.parametrize("seed", range(5))
def test_stored_rows_give_any_items_of_any_files(seed, tmp_path):
    random = np.random.default_rng(seed)
    items = [random.normal(size=(random.integers(4), 5)).astype(np.float16) for _ in range(150)]
    files, parts = [tmp_path / "1.npz", tmp_path / "2.npz"], [items[:40], items[40:]]
    for file, part in zip(files, parts, strict=True):
        write_arrays(file, [("all", {"vectors": part})])
    stored = StoredRows(files, "all/vectors", [np.array(list(map(len, part))) for part in parts])
    wanted = random.integers(len(items), size=100)
    assert_array_equal(stored.read(wanted), np.concatenate([items[item] for item in wanted]))
    for found, item in zip(stored.each(wanted), wanted, strict=True):
        assert_array_equal(found, items[item])
    one_row_each = StoredRows(files, "all/vectors")
    assert_array_equal(one_row_each.read(wanted), np.concatenate(items)[wanted])


@pytest.fixture
def word_shards(tmp_path, random):
    """Five images' words in two splits, in two files. One image has no keypoints."""
    step = KMeans(cue=Sift(keypoints=Grid()), size=9)

    def lists(count):
        cells, weights = random.integers(0, 240, (count, 2), np.uint8), random.random(count, "f")
        by_split = (random.integers(0, 9, count, np.uint16) for _ in range(2))
        return [WordLists(words, cells, weights, np.array([count])) for words in by_split]

    encoded = dict(zip("abcde", map(lists, (4, 0, 7000, 1, 30)), strict=True))
    files = [tmp_path / "1.npz", tmp_path / "2.npz"]
    for file, images in zip(files, ("abc", "de"), strict=True):
        write_encodings(file, step, ["one", "two"], ((image, encoded[image]) for image in images))
    return step, files, encoded


def test_any_images_words_and_pyramids_are_read_back(word_shards, tmp_path):
    words, files, encoded = word_shards
    pyramid, expected = (
        Pyramid(words=words, levels=1),
        WordLists.joined([encoded[i][1] for i in "ebcae"]),
    )
    write_pyramids(tmp_path / "pyramids.npz", pyramid, ["one", "two"], files)
    read = Features({words.key: files, pyramid.key: [tmp_path / "pyramids.npz"]}).source(
        "two", list("ebcae")
    )
    for found, field in zip(read(words).fields, expected.fields, strict=True):
        assert_array_equal(found, field)
    assert_array_equal(read(pyramid), pyramid.count(expected))


def test_damage_is_noticed_although_only_some_images_are_read(word_shards):
    words, files, _ = word_shards
    content = bytearray(files[0].read_bytes())
    content[array_place(files[0], "two/words")[0] + 9000] ^= 1
    files[0].write_bytes(content)
    with pytest.raises(DamagedFileError, match=r"1\.npz is damaged"):
        Features({words.key: files}).source("two", ["a"])(words)


def test_what_a_killed_run_left_in_the_user_s_cache_is_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("CUEFUSE_CACHE", str(tmp_path))
    for name in ("networks/.partial-1-a.npz", "descriptors/x/.partial-2-b.npz", "networks/a.npz"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    trim_cache()
    assert [file.name for file in tmp_path.rglob("*.npz")] == ["a.npz"]


def test_only_their_owner_can_read_cached_network_outputs(tmp_path, monkeypatch):
    monkeypatch.setenv("CUEFUSE_CACHE", str(tmp_path))
    add_to_cache(
        file := tmp_path / "descriptors/network/1.npz", lambda path: write_arrays(path, [])
    )
    assert file.exists() and (tmp_path / "descriptors").stat().st_mode & 0o077 == 0
