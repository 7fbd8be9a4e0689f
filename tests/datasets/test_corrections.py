import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse.datasets.corrections import _names, correct, label_cell
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.manifest import Manifest
from cuefuse.errors import InputError
from tests.datasets.reading import inspected

LABELS = {
    "ash/1.jpg": "ash",
    "ash/2.jpg": "ash",
    "oak/1.jpg": "oak",
    "oak/3.jpg": "oak",
    "=/4.jpg": "=1",
}
CLEAN = "path,label\nash/1.jpg,oak\noak/3.jpg,\n"


@pytest.fixture
def corrected(tmp_path):
    root = tmp_path / "photos"
    for path in LABELS:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()

    def read(text, multilabel=False):
        found = Listing.of_names(root, list(LABELS), [[n] for n in LABELS.values()], multilabel)
        manifest = Manifest(found, inspected(list(LABELS)), np.arange(5), [], [])
        (tmp_path / "fixes.csv").write_text(text.replace("ROOT", str(root)), newline="")
        manifest = correct(manifest, tmp_path / "fixes.csv", ";").manifest
        found = manifest.listing
        assert manifest.images.hashes == found.paths
        names = ("+".join(np.array(found.classes)[row]) for row in found.labels.positive)
        return dict(zip(found.paths, names, strict=True)), found

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy fixes\r\n\r\nLabel;Path\r\n Oak ;ash\\1.jpg\r\n;;\r\n;oak\\3.jpg\r\n",
        "path,label,suggested\nROOT/ash/1.jpg,oak,x\nphotos/oak/3.jpg\nash/1.jpg,oak\n",
        "path,label\n'=/4.jpg,'=1\nash/1,oak\n3.JPG,\n",
    ],
)
def test_labels_change_and_an_empty_one_drops_its_image(corrected, text):
    labels, found = corrected(text)
    assert labels == {"ash/1.jpg": "oak", "ash/2.jpg": "ash", "oak/1.jpg": "oak", "=/4.jpg": "=1"}
    assert "labels of 1 images and drops 1" in found.notes[0]


def test_classes_come_and_go(corrected):
    labels, found = corrected("path,label\nash/1.jpg,elm\nash/2.jpg,Elm")
    assert found.classes == ["=1", "elm", "oak"] and labels["ash/2.jpg"] == "elm"
    assert corrected("path,label\n")[0] == LABELS


def test_several_labels_or_none(corrected):
    labels, _ = corrected("path,label\nash/1.jpg,oak;ash\nash/2.jpg,[]\noak/1.jpg,", True)
    assert labels == {"ash/1.jpg": "ash+oak", "ash/2.jpg": "", "oak/3.jpg": "oak", "=/4.jpg": "=1"}


@given(st.lists(st.sampled_from(["a", "b;c", "[1]", '"q"', "猫"]), unique=True))
def test_a_cell_of_several_labels_is_read_back(names):
    assert _names(label_cell(names, True, ";"), True, ";") == names


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ash/9.jpg,oak", "(?s)name no image.*row 2: ash/9.jpg"),
        (",oak", "name no image"),
        ("1.jpg,oak", "name several images"),
        ("ash/1.jpg,oka", "Did you mean 'oak'"),
        ("ash/1.jpg,oak\nash/1.jpg,", "row 3: an earlier row"),
    ],
)
def test_slips_are_named(corrected, rows, message):
    with pytest.raises(InputError, match=message):
        corrected(f"path,label\n{rows}")
