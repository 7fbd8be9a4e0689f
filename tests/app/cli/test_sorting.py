import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse.app.cli.sorting import Sorter, folder_names
from cuefuse.errors import InputError

HOSTILE = [
    "../up",
    "/tmp/x",
    "..",
    ".",
    "a/b",
    "a_b",
    "A_B",
    "",
    "no label",
    "C:\\x",
    "猫" * 300,
    "\0",
]


@given(st.lists(st.one_of(st.sampled_from(HOSTILE), st.text()), unique=True))
def test_every_label_gets_a_plain_folder_of_its_own(labels):
    names = list(folder_names(labels).values())
    assert len({name.casefold() for name in names}) == len(labels)
    assert all(0 < len(n.encode()) < 255 and n[0] != "." and not {*n} & {*"/\\\0"} for n in names)


@pytest.fixture
def photos(tmp_path):
    for folder, content in (("a", "one"), ("b", "two"), ("c", "one")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.jpg").write_text(content)
    return sorted(tmp_path.glob("*/1.jpg"))


def test_no_label_leads_outside(tmp_path, photos):
    before, sorter = set(tmp_path.rglob("*")), Sorter(tmp_path / "out", HOSTILE)
    for label in HOSTILE:
        sorter.place(photos[0], label)
    made = [path for path in set(tmp_path.rglob("*")) - before if path.is_file()]
    assert len(made) == len(HOSTILE) and {path.parents[1] for path in made} == {tmp_path / "out"}
    assert (tmp_path / "out/a_b/1.jpg").exists() and folder_names(HOSTILE)["a_b"] == "a_b"


def test_photos_of_one_name_all_arrive_once_and_replace_nothing(tmp_path, photos):
    (tmp_path / "out/oak").mkdir(parents=True)
    (tmp_path / "out/oak/1.jpg").write_text("mine")
    for _ in range(2):
        sorter = Sorter(tmp_path / "out", ["oak"])
        for photo in photos:
            sorter.place(photo, "oak")
    found = {path.name: path.read_text() for path in (tmp_path / "out/oak").iterdir()}
    assert found == {"1.jpg": "mine", "1 (2).jpg": "one", "1 (3).jpg": "two", "1 (4).jpg": "one"}
    assert all(photo.exists() for photo in photos)


def test_a_linked_folder_is_refused(tmp_path, photos):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/oak").symlink_to(tmp_path / "b")
    with pytest.raises(InputError, match="is a link"):
        Sorter(tmp_path / "out", ["oak"]).place(photos[0], "oak")
