"""Columns of groups and splits under other headings than ours."""

import pytest

from cuefuse.datasets.listing import TEST, TRAIN
from tests.datasets.reading import read_table


def read(folder, headings, **settings):
    rows = ["1.jpg,a,p1,Train,x", "2.jpg,b,p1,train,x", "3.jpg,a,p2,TEST,y"]
    for row in rows:
        (folder / row[:5]).touch()
    (folder / "t.csv").write_text("\n".join([f"path,label,{headings}", *rows]))
    return read_table(folder / "t.csv", **settings)


@pytest.mark.parametrize("group", ["patient_id", "Patient ID", "subject", "lesionId", "specimen"])
@pytest.mark.parametrize("split", ["subset", "Usage"])
def test_they_are_used_and_the_others_named(tmp_path, group, split):
    found = read(tmp_path, f"{group},{split},camera")
    assert found.groups == ["p1", "p1", "p2"] and found.given.tolist() == [[TRAIN, TRAIN, TEST]]
    (note,) = found.notes
    assert f"'{group}' gives the group" in note and f"'{split}' gives the split" in note
    assert note.endswith("not trained on: 'camera'.") and found.columns == {"camera": list("xxy")}


def test_the_widest_group_is_taken_unless_a_setting_says_otherwise(tmp_path):
    headings = "lesion_id,subset,patient_id"
    assert read(tmp_path, headings).groups == ["x", "x", "y"]
    assert read(tmp_path, headings, group="lesion_id").groups == ["p1", "p1", "p2"]
    assert not any(read(tmp_path, headings, group=None).groups)
