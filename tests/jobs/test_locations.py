import numpy as np
import pandas as pd
import pytest

from cuefuse.app.work_folder import check_results_are_ours
from cuefuse.config.schema import Settings
from cuefuse.datasets.demo import SIDE, draw_image
from cuefuse.errors import InputError
from tests import published
from tests.running import jobs, snakemake, write_config

CONFIG = {
    "name": "boxes",
    "extends": [],
    "datasets": ["voc2007"],
    "image_size": 96,
    "steps": {
        "hue": {"type": "hue", "keypoints": {"type": "grid", "step": 4, "bin_sizes": [2]}},
        "counts": {"type": "pyramid", "words": {"type": "kmeans", "cue": "hue", "size": 24}},
    },
    "experiments": {"whole": {"channels": ["counts"]}},
    "locations": {
        method: {"title": method, "method": method, "experiments": {"Hue": "whole"}}
        for method in ("evidence", "windows")
    },
}


@pytest.mark.slow
def test_both_tables_count_rightly_and_are_made_once(tmp_path):
    published.voc(tmp_path / "data/voc2007", 2007, ("trainval", "test"), each=100)
    config = write_config(tmp_path, CONFIG | {"data": str(tmp_path / "data")})
    targets = [f"results/boxes/tables/{name}.csv" for name in CONFIG["locations"]]
    assert "fit_classifiers" not in jobs(snakemake(tmp_path, *targets, "--configfile", config))
    attribution, windows = (pd.read_csv(tmp_path / target, index_col="label") for target in targets)
    # Each image has two classes, and a third that is only difficult.
    assert {*attribution["cases"], *windows["cases"]} == {200}
    masks = (draw_image(*published.KINDS[n % 20 % 9], n)[1] for n in range(100, 200))
    spans = ([np.flatnonzero(mask.any(axis))[[0, -1]] for axis in (0, 1)] for mask in masks)
    n_central = sum(all(low <= SIDE / 2 <= high + 1 for low, high in each) for each in spans)
    assert attribution["pointing"]["The image's centre"] == n_central
    # The objects' boxes cover about a seventh of the images.
    assert attribution["pointing"]["Hue"] > 50
    assert windows["overlap"]["Hue"] > windows["overlap"]["The whole image"] + 20
    assert not jobs(snakemake(tmp_path, *targets, "--configfile", config))

    next(tmp_path.rglob("*0007.xml")).write_text("<annotation>")
    assert "0007.xml" in snakemake(tmp_path, *targets, "--configfile", config, fails=True)


def test_a_users_own_table_of_that_name_is_not_replaced(tmp_path):
    (tmp_path / "boxes/tables").mkdir(parents=True)
    (tmp_path / "boxes/tables/evidence.md").write_text("mine")
    with pytest.raises(InputError, match=r"evidence\.md"):
        check_results_are_ours(tmp_path, Settings.model_validate(CONFIG), [])
