"""Files that a release wrote must open in every later one. Add files here; never replace one."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from cuefuse import Model

FOLDER = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["format1-svm", "format1-lrff"])
def test_stored_model_still_gives_its_scores(name):
    expected, model = (
        json.loads((FOLDER / f"{name}.json").read_text()),
        Model.load(FOLDER / f"{name}.cuefuse"),
    )
    scores = dict(
        zip(model.classes, model.decision_function(FOLDER / "red_star.png")[0], strict=True)
    )
    # Processors round differently, which can move a keypoint to another word.
    assert_allclose([scores[label] for label in expected], list(expected.values()), atol=0.05)
