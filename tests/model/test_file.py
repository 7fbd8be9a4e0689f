"""A model from a stranger."""

import io
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from cuefuse import Model
from cuefuse.errors import InputError

STORED = Path(__file__).parents[1] / "migrations/stored"


def rewritten(target, change, name="format1-svm"):
    """Copy a model, after `change` has had its settings and its arrays."""
    with np.load(STORED / f"{name}.cuefuse") as stored:
        arrays = dict(stored)
    about = json.loads(str(arrays["model/about"]))
    change(about, arrays)
    np.savez(buffer := io.BytesIO(), **arrays | {"model/about": np.array(json.dumps(about))})
    target.write_bytes(buffer.getvalue())
    return target


def with_type(name):
    return lambda about, _: about["classifier"].update(type=name)


def with_array(end, change):
    def apply(_, arrays):
        name = next(name for name in arrays if name.endswith(end))
        arrays[name] = change(arrays[name])

    return apply


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_type("this:s"), "cannot come from 'this'"),
        (with_type("pip.__main__:x"), "cannot come from"),
        (with_type("__main__:Mine"), "cannot come from"),
        (lambda about, _: about.update(size=[12000, True]), "size.*4096"),
        (lambda about, _: about["classes"].append("more"), "does not fit"),
        (with_array("/centroids", lambda array: np.tile(array, (9, 1))), "'centroids'"),
        (with_array("/bias", lambda array: array * np.nan), "'bias'"),
    ],
)
def test_a_model_past_a_limit_is_refused_in_one_line(tmp_path, change, message):
    with pytest.raises(InputError, match=message) as caught:
        Model.load(rewritten(tmp_path / "m", change))
    assert "\n" not in str(caught.value) and "this" not in sys.modules


def test_a_model_that_inflates_is_refused_before_its_module_is_imported(tmp_path):
    file = rewritten(tmp_path / "m", with_type("absent_module:Mine"))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("zeros.npy", bytes(70_000_000))
    with pytest.raises(InputError, match="limit of 4 times its size"):
        Model.load(file)


def test_a_user_s_own_step_opens_with_a_note(tmp_path, monkeypatch, caplog):
    (tmp_path / "own_svm.py").write_text(
        "from cuefuse.classifiers.svm import Svm\nclass Mine(Svm): ..."
    )
    monkeypatch.syspath_prepend(tmp_path)
    mine = Model.load(rewritten(tmp_path / "m", with_type("own_svm:Mine")))
    released, image = Model.load(STORED / "format1-svm.cuefuse"), STORED / "red_star.png"
    assert (mine.decision_function(image) == released.decision_function(image)).all()
    assert "imports the module 'own_svm'" in caplog.text
