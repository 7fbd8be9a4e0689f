"""A finished run describes itself."""

import json
import os
import runpy
import shutil
import sys

import pytest
from numpy.testing import assert_array_equal

from cuefuse import load_run
from cuefuse.app.cli import main
from tests.running import CHECKOUT, SMALL, cuefuse, stored_files, write_config

CUE = "from cuefuse.cues.hue import Hue\nclass Mine(Hue):\n    pass\n"


def test_it_lists_every_file_and_its_provenance(finished):
    record = json.loads((finished / "results/small/run.json").read_text())
    artifacts = record["plan"]["datasets"]["drawn"]["artifacts"]
    listed = {artifact["path"].removeprefix("_cache/") for artifact in artifacts}
    assert {path for path in listed if path.count("/") > 1} == set(stored_files(finished))
    provenance = record["provenance"]
    assert {"commit", "dirty", "version", "date", "processor"} < provenance.keys()
    assert "--configfile" in provenance["command"] and "numpy" in provenance["packages"]
    assert len(provenance["datasets"]["drawn"]) == 16


def test_compare_shows_both_scores_and_what_differs(finished, again):
    file = again / "results/small/run.json"
    record = json.loads(file.read_text())
    record["summary"][0]["mean"] += 5
    record["provenance"]["processor"], record["settings"]["seed"] = "Abacus", 7
    file.write_text(json.dumps(record))
    shown = cuefuse("compare", finished / "results/small", file.parent).stdout
    assert "+5.0" in shown and "+0.0" in shown and shown.count("->") == 2
    assert "-> Abacus" in shown and "settings.seed: 0 -> 7" in shown
    assert "paired" in shown and shown.splitlines()[-1].startswith("The runs agree")


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "The runs agree: of the 2 scores"),
        ({"mean": -30}, "The runs do not agree: of the 2 scores on the same images, 1 differs"),
        ({"mean": -30, "images": 1}, "The runs agree: of the 1 scores"),
    ],
)
def test_compare_reads_a_stored_run_and_gives_a_verdict(again, change, verdict, capsys):
    record = json.loads((file := again / "results/small/run.json").read_text())
    record["provenance"] |= {"dirty": False, "commit": "abc"}
    record["settings"]["data"] = "DIR"
    file.write_text(json.dumps(record))
    runpy.run_path(CHECKOUT / "docs/store_reference.py")["store"](file.parent, again / "stored")
    for name, shift in change.items():
        record["summary"][0][name] += shift
    file.write_text(json.dumps(record))
    assert main(["compare", str(again / "stored"), str(file.parent)]) == 0
    shown = capsys.readouterr().out
    assert shown.splitlines()[-1].startswith(verdict) and "paired" not in shown
    assert ("other images" in shown) == ("images" in change)


@pytest.mark.slow
def test_it_opens_after_the_users_cue_is_edited_or_deleted_and_the_folder_moved(
    drawn, tmp_path, monkeypatch
):
    (module := tmp_path / "own_cue.py").write_text(CUE)
    steps = {"hue": {"type": "own_cue:Mine", "keypoints": "grid"}, "compact_hues": {"size": 9}}
    config = {"steps": SMALL["steps"] | steps, "images": str(drawn), "tables": {}, "main": "mine"}
    config["experiments"] = {"mine": {"channels": ["hues", "compact_hues"]}}
    file, environment = (
        write_config(tmp_path / "work", SMALL | config),
        {"PYTHONPATH": str(tmp_path)},
    )
    cuefuse("run", "-c2", "--configfile", file, cwd=file.parent, env=os.environ | environment)
    monkeypatch.syspath_prepend(tmp_path)

    def opened(folder):
        sys.modules.pop("own_cue", None)
        run = load_run(folder / "results/small")
        assert "The results need all of it" in cuefuse("cache", folder).stdout
        vectors = run.features("hues"), run.kernel("compact_hues")
        words = run.dictionary("hue_words")["centroids"]
        return [*vectors, words, run.descriptors("hue", "red_star/00.png")]

    before, moved = opened(file.parent), shutil.move(file.parent, tmp_path / "moved")
    module.write_text(CUE.replace("pass", "needs_colour = False"))
    list(map(assert_array_equal, opened(moved), before))
    module.unlink()
    list(map(assert_array_equal, opened(moved), before))
    # What was not kept must never be made by other code.
    module.write_text(CUE.replace("pass", "needs_colour = False"))
    shutil.rmtree(moved / "results/_cache/drawn/descriptors")
    with pytest.raises(ValueError, match="has changed since the run"):
        load_run(moved / "results/small").descriptors("hue", "red_star/00.png")
