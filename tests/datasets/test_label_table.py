import json
from pathlib import Path

import openpyxl
import pytest

from cuefuse.datasets.label_table import read_label_table
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.errors import InputError

CLEAN = """path,label,split,group
img/a.jpg,007,train,g1
img/b.jpg,NA,test,g2
img/c.jpg,NA,train,
img/é.jpg,chêne,train,
"""
EXPECTED = {
    "img/a.jpg": (["007"], TRAIN, "g1"),
    "img/b.jpg": (["NA"], TEST, "g2"),
    "img/c.jpg": (["NA"], TRAIN, ""),
    "img/é.jpg": (["chêne"], TRAIN, ""),
}

COCO = {
    "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 8, "file_name": "b.jpg"}],
    "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}, {"id": 3, "name": "elk"}],
    "annotations": [{"image_id": 7, "category_id": category} for category in (1, 2, 1)],
}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "img").mkdir()
    for name in "abcé":
        (tmp_path / f"img/{name}.jpg").touch()

    def read(content, name="labels.csv", **settings):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_label_table(tmp_path / name, LabelTableSettings(**settings))

    return read


def rows(found):
    labels = (
        [name for name, has in zip(found.classes, row, strict=True) if has]
        for row in found.labels.positive
    )
    roles = [None] * len(found.paths) if found.given is None else found.given[0]
    return dict(zip(found.paths, zip(labels, roles, found.groups, strict=True), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN.replace("path,label", "Path,LABEL").replace("train", "Train"),
        CLEAN.replace("007", '"007"').replace("ê", "e\u0302"),
        "My trees, 2024\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + CLEAN,
        "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]),
    ],
)
def test_saved_any_way_it_reads_the_same(read, content):
    assert list(rows(read(content)).items()) == list(EXPECTED.items())


def test_workbook_with_a_cover_sheet_and_a_formatted_number(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet()
    for line in CLEAN.splitlines():
        sheet.append([cell or None for cell in line.split(",")])
    sheet["B2"], sheet["B2"].number_format = 7, "000"
    book.save(tmp_path / "labels.xlsx")
    assert rows(read(None, "labels.xlsx")) == EXPECTED


def test_other_headings_and_a_separate_folder(read, tmp_path):
    found = read(
        "file;species\na.jpg;oak\nb.jpg;elm\n",
        path="File",
        label="species",
        folder=str(tmp_path / "img"),
    )
    assert rows(found) == {"a.jpg": (["oak"], None, ""), "b.jpg": (["elm"], None, "")}
    assert "2 photos are not in the table" in found.notes[0] and "é.jpg" in found.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("NA", ""), r"no label:\s+row 3: img/b.jpg"),
        (CLEAN.replace("img/b.jpg", ""), r"no path:\s+row 3"),
        (CLEAN.replace("b.jpg", "x.jpg"), r"name no file.*\s+row 3: img/x.jpg"),
        (
            CLEAN.replace("007", "Oak").replace("NA", "oak "),
            r"letter case.*\s+row 2: 'Oak' beside 'oak'",
        ),
        (CLEAN + "./img/a.jpg,elm,train,g1", r"table.multilabel.*\s+row 2: .*\s+row 6: "),
        (CLEAN.replace("NA", "007."), "stray mark"),
        (CLEAN.replace("NA", "\uff10\uff10\uff17"), "stray mark"),
        (CLEAN + "img/a.jpg,007,test,g1", "another split"),
        (CLEAN.replace("test", "tset"), r"row 3: 'tset'"),
        (CLEAN.replace("NA", "oak, red"), "row 3: more cells than headings"),
        (CLEAN.replace("split", "label"), "2 columns headed 'label'"),
        (CLEAN.replace("path", "file"), "table.path and table.label"),
        ("path,label\n", "no rows"),
        ("", "no row with the headings"),
    ],
)
def test_slips_name_their_cause_and_row(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_named_group_column_must_exist(read):
    with pytest.raises(InputError, match="0 columns headed 'specimen'"):
        read(CLEAN, group="specimen")


def test_what_is_no_table_is_refused(read):
    for name in ("labels.xlsx", "labels.xls", "labels.csv"):
        with pytest.raises(InputError, match=name):
            read(bytes(range(256)), name)


@pytest.mark.parametrize(("case", "classes"), [("merge", ["Oak"]), ("distinct", ["Oak", "oak"])])
def test_letter_case_is_a_setting(read, case, classes):
    assert read("path,label\nimg/a.jpg,Oak\nimg/b.jpg,oak", case=case).classes == classes


def test_multilabel_by_rows_or_in_one_cell(read):
    found = read(
        "path,label\nimg/a.jpg,x\nimg/a.jpg,y\nimg/b.jpg,y; z\nimg/é.jpg,\n", multilabel=True
    )
    assert [row[0] for row in rows(found).values()] == [["x", "y"], ["y", "z"], []]


def labels(found):
    return [row[0] for row in rows(found).values()]


@pytest.mark.parametrize("names", ["αβ", "猫犬", "한글"])
def test_valid_utf8_always_wins(read, names):
    found = read("path,label\nimg/a.jpg,{}\nimg/b.jpg,{}\nimg/é.jpg,x".format(*names))
    assert labels(found) == [[names[0]], [names[1]], ["x"]] and "UTF" not in str(found.notes)


def test_another_encoding_is_named(read):
    assert "windows-1252; table.encoding" in read(CLEAN.encode("cp1252")).notes[0]
    assert read("path,label\nimg/a.jpg,αβ".encode("cp1253"), encoding="cp1253").classes == ["αβ"]


@pytest.mark.parametrize("end", ["", '"'])
def test_an_unclosed_quote_names_its_row(read, end):
    with pytest.raises(InputError, match="row 2: a quote is not closed"):
        read(f'path,label,remark\nimg/a.jpg,x,"big\nimg/b.jpg,y,5{end}\nimg/é.jpg,y,')
    assert len(read('path,label,remark\nimg/a.jpg,x,"big,\nold, wet"\nimg/b.jpg,y,').paths) == 2


def test_a_workbook_is_read_as_its_user_sees_it(read, tmp_path):
    book = openpyxl.Workbook()
    for sheet, names in ((book.active, ("old", "old")), (book.create_sheet("new"), (1.1, 1.1))):
        for row in (("path", "label"), ("img/a.jpg", names[0]), ("img/b.jpg", names[1])):
            sheet.append(row)
    sheet["B3"].number_format = sheet["Z1048576"].number_format = "0.00"
    book.active.sheet_state, book.active = "hidden", 1
    book.save(tmp_path / "labels.xlsx")
    assert read(None, "labels.xlsx").classes == ["1.1", "1.10"]
    assert read(None, "labels.xlsx", sheet="sheet").classes == ["old"]


def test_groups_are_spelt_as_labels_are(read):
    found = read("path,label,group\nimg/a.jpg,x,Jos\u00e9 A\nimg/b.jpg,y,jose\u0301  a")
    assert found.groups[0] == found.groups[1]


@pytest.mark.parametrize(
    "content",
    [
        'path,label\nimg/a.jpg,"[""a"", ""night""]"\nimg/b.jpg,"[""a""]"',
        "path\tlabel\nimg/a.jpg\t['a' 'night']\nimg/b.jpg\t['a']",
        "path,label\nimg/a.jpg,a;night\nimg/b.jpg,a",
        "path,a,night,remark\nimg/a.jpg,1,TRUE,dark\nimg/b.jpg,1,0,",
    ],
)
def test_several_labels_ask_for_the_setting(read, content):
    with pytest.raises(InputError, match=r"table\.multilabel"):
        read(content)
    assert labels(read(content, multilabel=True)) == [["a", "night"], ["a"]]


def test_the_settings_have_the_last_word_on_joined_labels(read):
    content = "path,label\nimg/a.jpg,a|b\nimg/b.jpg,a"
    assert read(content, multilabel=False).classes == ["a", "a|b"]
    with pytest.raises(InputError, match=r"table\.separator='\|'"):
        read(content, multilabel=True)


@pytest.mark.parametrize("path", ["a", "img/a", "A.JPG", "/home/me/img/a.jpg", "D:\\x\\a.jpg"])
def test_exported_paths_are_found(read, path):
    found = read(f"path,label\n{path},x\nimg/b.jpg,y")
    assert found.paths == ["img/a.jpg", "img/b.jpg"] and "found by name" in found.notes[0]


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ("a b", "may be a.png or img/a.jpg"),
        ("/x/b.jpg /y/b.jpg", "apart"),
        ("x/b.jpg a.png", "no file in"),
    ],
)
def test_no_photo_is_guessed(read, tmp_path, paths, message):
    (tmp_path / "a.png").touch()
    with pytest.raises(InputError, match=message):
        read("path,label\n{},x\n{},y".format(*paths.split()))


def test_coco_is_multilabel(read):
    found = read(json.dumps(COCO), "instances.json")
    assert found.labels.multilabel and labels(found) == [["cat", "dog"], []]


def test_an_archive_is_to_be_unpacked(read):
    for name in ("photos.zip", "photos.tar.gz", "photos"):
        with pytest.raises(InputError, match="unpack it"):
            read(b"PK\3\4", name)


def test_an_unreadable_folder_beside_a_table_is_passed_over(read, tmp_path, monkeypatch):
    (tmp_path / "private").mkdir()
    listed = Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda p: listed(p / "x" if p.name == "private" else p))
    assert rows(read(CLEAN)) == EXPECTED
