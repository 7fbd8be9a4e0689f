from cuefuse.datasets.folders import read_folders
from cuefuse.datasets.manifest import build_manifest


def test_distinct_drawings_stay_apart(drawn):
    assert len(set(build_manifest(read_folders(drawn), {}).groups)) == 72


def test_distinct_tiles_stay_apart(data):
    assert len(set(build_manifest(read_folders(data / "eurosat"), {}).groups)) == 2000
