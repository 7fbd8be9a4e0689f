"""What a run does again after a change, and what it leaves alone."""

import base64
import os
import re
import shutil
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from cuefuse import load_run
from cuefuse.cues.hue import Hue
from cuefuse.datasets.demo import draw_image
from tests import published, running
from tests.networks.tiny import save_tiny_network
from tests.running import (
    CHECKOUT,
    SMALL,
    jobs,
    predictions,
    small_run,
    snakemake,
    stored_files,
    write_config,
)

RESULTS = "results/small"
RESULT_RULES = {"write_table", "write_analysis", "plot_figure", "write_report", "write_results"}


def planned(directory, images, *targets, **config):
    config = {"save_model": "split1"} | config
    return jobs(small_run(directory, images, *targets, "--dry-run", **config))


def stages(counts):
    return {rule: count for rule, count in counts.items() if rule not in RESULT_RULES}


def planned_paths(images, **config):
    jobs = running.planned(Path("absent"), **SMALL | config | {"images": str(images)})[1]
    return {job.outputs[0].removeprefix("_cache/") for job in jobs}


def folders(paths):
    """Return each path's stage, and its step's name without the hash."""
    return sorted((path.split("/")[1], path.split("/")[2].rpartition("-")[0]) for path in paths)


def test_second_run_does_nothing_even_without_snakemakes_records(again, drawn):
    assert planned(again, drawn) == {}
    shutil.rmtree(again / ".snakemake")
    assert planned(again, drawn) == {}


def test_changing_c_only_classifies_also_in_a_folder_from_the_future(again, drawn):
    before, tomorrow = predictions(again), time.time() + 86400
    shutil.rmtree(again / ".snakemake")
    for path in again.rglob("*"):
        os.utime(path, (tomorrow, tomorrow))
    done = jobs(small_run(again, drawn, classifier={"C": 0.01}))
    assert stages(done) == {"fit_classifiers": 2, "export_model": 1} and set(done) > RESULT_RULES
    assert not predictions(again).equals(before)
    # The earlier scores are still there, and only the results are out of date.
    assert set(planned(again, drawn)) == RESULT_RULES


def test_forcing_a_stage_reruns_all_that_follows_it(again, drawn):
    found = planned(again, drawn, "--forcerun", "build_pyramids")
    assert set(found) == RESULT_RULES | {
        "build_pyramids",
        "compress",
        "fit_classifiers",
        "export_model",
    }


@pytest.mark.parametrize("options", [[], ["--workflow-profile=none", "--rerun-incomplete"]])
def test_a_job_killed_after_writing_its_file_hides_no_later_job(again, drawn, options):
    file = next(again.glob("results/_cache/*/dictionaries/*.npz")).relative_to(again)
    marker = again / ".snakemake/incomplete" / base64.urlsafe_b64encode(bytes(file)).decode()
    marker.write_text('{"external_jobid": null}')
    found = planned(again, drawn, *options, classifier={"C": 2})
    assert found["fit_classifiers"] == 2 and set(found) > RESULT_RULES
    assert ("learn_dictionaries" in found) == bool(options)


def test_without_the_profile_a_newer_script_hides_no_later_job(again, drawn):
    os.utime(next(again.glob("results/_cache/*/samples/*/*.npz")), (1, 1))
    found = planned(again, drawn, "--workflow-profile=none", classifier={"C": 2})
    assert found["fit_classifiers"] == 2 and set(found) > RESULT_RULES


def test_a_deleted_or_edited_result_is_made_again(again, drawn):
    table, figure = again / RESULTS / "tables/shape.md", again / RESULTS / "figures/drawn-size.png"
    before = table.read_text()
    table.write_text("edited")
    figure.unlink()
    assert stages(jobs(small_run(again, drawn, save_model="split1"))) == {}
    assert table.read_text() == before and figure.exists()


@pytest.mark.slow
def test_a_table_needs_only_its_own_scores_and_the_rest_follows_on(finished, drawn, tmp_path):
    small_run(tmp_path, drawn, f"{RESULTS}/tables/shape.csv", save_model="split1")
    part = stored_files(tmp_path)
    assert not any("hue" in path or "late_fusion" in path for path in part)
    assert pd.read_csv(tmp_path / RESULTS / "tables/shape.csv")["ours"].notna().all()
    rest = jobs(small_run(tmp_path, drawn, save_model="split1"))
    assert rest["learn_dictionaries"] == 1 and "compress" not in rest
    assert stored_files(tmp_path) == stored_files(finished)
    assert predictions(tmp_path).equals(predictions(finished))


def test_a_papers_table_plans_nothing_for_other_data_sets(tmp_path, data):
    config = ["--configfile", CHECKOUT / "config/fernando2012.yaml", "--config", f"data={data}"]
    output = snakemake(tmp_path, "results/fernando2012/tables/table2.csv", "--dry-run", *config)
    assert "dataset=soccer" in output and "flower17" not in output
    assert not list(tmp_path.rglob("flower17*"))


def test_only_some_experiments_share_the_whole_runs_paths(drawn):
    assert planned_paths(drawn, only=["late_fusion"]) < planned_paths(drawn)


def test_changing_one_dictionary_redoes_only_what_reads_it(drawn):
    steps = SMALL["steps"] | {"hue_words": {"size": 41, "samples": 3000}}
    assert folders(planned_paths(drawn, steps=steps) - planned_paths(drawn)) == [
        ("dictionaries", "hue_words"),
        ("encodings", "hue_words"),
        ("models", "late_fusion"),
        ("pyramids", "hues"),
        ("scores", "late_fusion"),
    ]


def test_a_changed_algorithm_redoes_only_what_depends_on_it(drawn, monkeypatch):
    before = planned_paths(drawn)
    monkeypatch.setattr(Hue, "version", Hue.version + 1)
    names = {name for _, name in folders(planned_paths(drawn) - before)}
    assert names == {"hue", "hue_words", "hues", "late_fusion"}


def test_editing_a_users_step_changes_its_paths(drawn, tmp_path, monkeypatch):
    found = []
    for index, body in enumerate(("pass", "pass", "needs_colour = False")):
        module = tmp_path / f"folder{index}/users_cue.py"
        module.parent.mkdir()
        module.write_text(f"from cuefuse.cues.hue import Hue\nclass Mine(Hue):\n    {body}\n")
        with monkeypatch.context() as patch:
            patch.syspath_prepend(module.parent)
            steps = SMALL["steps"] | {"hue": {"type": "users_cue:Mine", "keypoints": "keypoints"}}
            found.append(planned_paths(drawn, steps=steps))
        del sys.modules["users_cue"]
    assert found[0] == found[1] and ("descriptors", "hue") in folders(found[2] - found[0])


def test_moved_images_are_not_described_again(again, images):
    assert set(planned(again, images)) == RESULT_RULES


def test_replaced_image_with_an_older_date_is_noticed(again, images):
    planned(again, images)
    path = images / predictions(again)["path"][0]
    Image.fromarray(draw_image("red", "star", 99)[0]).save(path)
    os.utime(path, (0, 0))
    found = planned(again, images)
    assert found["encode_images"] == found["fit_classifiers"] == 2 and "write_results" in found
    assert "learn_dictionaries" not in found


def test_a_new_image_changes_only_its_shard(drawn, images):
    Image.fromarray(draw_image("red", "star", 99)[0]).save(images / "red_star/added.png")
    before, after = (planned_paths(folder, shard_size=20) for folder in (drawn, images))
    assert folders(before).count(("descriptors", "sift")) == 4
    assert folders(after - before).count(("descriptors", "sift")) == 1


@pytest.mark.slow
def test_frozen_dictionaries_outlive_a_change_of_images(again, images):
    before = load_run(again / RESULTS).dictionary("shape_words")["centroids"]
    Image.fromarray(draw_image("red", "star", 99)[0]).save(images / "red_star/added.png")
    manifest = load_run(again / RESULTS).manifest
    (images / manifest["path"][manifest["splits"].str[0] == "train"].iloc[0]).unlink()
    assert planned(again, images)["sample_descriptors"] == 2
    assert "sample_descriptors" not in jobs(small_run(again, images, freeze_dictionaries=True))
    assert (load_run(again / RESULTS).dictionary("shape_words")["centroids"] == before).all()
    assert planned(again, images, freeze_dictionaries=True, save_model=None) == {}
    brighter = {"freeze_dictionaries": True, "pixels": {"range": [0, 200]}}
    assert "other settings of pixels" in small_run(again, images, "-n", fails=True, **brighter)


@pytest.mark.parametrize("preset", ["auto", "pretrained"])
def test_added_images_alone_go_through_the_network(preset, images, tmp_path):
    network = {"network": {"model": save_tiny_network(tmp_path / "tiny"), "side": 56}}
    settings = {"extends": preset, "images": str(images), "steps": network, "splits": 1}
    config = write_config(tmp_path, settings | {"freeze_dictionaries": True, "shard_size": 40})
    snakemake(tmp_path, "--configfile", config)
    before = load_run(tmp_path / "results/drawn").features("whole_image")
    published.save(images / "red_star/new.png", 0, 999)
    snakemake(tmp_path, "--configfile", config)
    run = load_run(tmp_path / "results/drawn")
    assert_array_equal(
        run.features("whole_image")[run.manifest["path"] != "red_star/new.png"], before
    )
    logs = "".join(log.read_text() for log in tmp_path.glob("results/_logs/drawn/**/*.log"))
    assert sum(map(int, re.findall(r"Reused (\d+) images", logs))) >= len(before) // 3
