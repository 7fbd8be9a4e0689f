import datetime
import json
import os

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.names import tidy
from cuefuse.errors import InputError
from tests.datasets.reading import read_table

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
        return read_table(tmp_path / name, **settings)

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
        CLEAN.replace("path,label", "File Name,class"),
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
        (CLEAN.replace("path", "where"), "table.path and table.label"),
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
    found = read(json.dumps(COCO), "instances.json", multilabel=True)
    assert found.labels.multilabel and labels(found) == [["cat", "dog"], []]


def test_an_archive_is_to_be_unpacked(read):
    for name in ("photos.zip", "photos.tar.gz", "photos"):
        with pytest.raises(InputError, match="unpack it"):
            read(b"PK\3\4", name)


def test_an_unreadable_folder_beside_a_table_is_passed_over(read, tmp_path, monkeypatch):
    (tmp_path / "private").mkdir()
    listed = os.scandir
    monkeypatch.setattr(os, "scandir", lambda p: listed(p / "x" if "private" in str(p) else p))
    assert rows(read(CLEAN)) == EXPECTED


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (7, '"img_"000', "img_007"),
        (2.5, "0", "3"),
        (0.125, "0.00", "0.13"),
        (7, r"0\ \m\m", "7 mm"),
        (0.075, "0.0%", "7.5%"),
        (12345, "#,##0;[Red]-#,##0", "12,345"),
        (-7, "000", "-007"),
        ("oak", '"old "@', "old oak"),
        (0.5, "# ?/?", None),
        (12345, "0.0E+00", None),
        (datetime.datetime(2024, 1, 2), "d-mmm", None),
        (datetime.datetime(2024, 1, 2), "yyyy-mm-dd", "2024-01-02"),
    ],
)
def test_a_cell_is_read_as_shown_or_refused(read, tmp_path, value, pattern, shown):
    book = openpyxl.Workbook()
    for row in (("path", "label", "remark"), ("img/a.jpg", value), ("img/b.jpg", "~", value)):
        book.active.append(row)
    book.active["B2"].number_format = book.active["C3"].number_format = pattern
    book.save(tmp_path / "labels.xlsx")
    if shown:
        assert labels(read(None, "labels.xlsx")) == [[shown], ["~"]]
    else:
        with pytest.raises(InputError, match=r"row 2.*Format the column as text"):
            read(None, "labels.xlsx")


@pytest.mark.parametrize("gap", ["  ", "\t", ",", " "])
def test_a_plain_list_is_read_under_the_setting_that_its_refusal_names(read, gap):
    content = "img/a.jpg 1.0 mono\nimg/b.jpg 0.0 poly\n".replace(" ", gap)
    with pytest.raises(InputError, match=r"table\.headings=path,label,remark"):
        read(content)
    assert labels(read(content, headings="path,label,remark")) == [["1.0"], ["0.0"]]


def test_a_column_for_each_class_with_one_mark_a_row_is_one_label(read):
    found = read("image,oak,elm\nimg/a.jpg,1.0,0.0\nimg/b.jpg,0,1")
    assert labels(found) == [["oak"], ["elm"]] and not found.labels.multilabel


def test_a_table_without_a_usual_heading_names_its_columns(read):
    with pytest.raises(InputError, match=r"table\.label to one of genus, species"):
        read("path,genus,species\nimg/a.jpg,x,y")


NAMES = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6).map(tidy)


@given(
    names=st.lists(NAMES.filter(lambda n: n and n[0] not in "[({"), min_size=3, max_size=3),
    form=st.sampled_from([",", ";", "\t", "jsonl", "json", "parquet"]),
    order=st.permutations(range(3)),
)
def test_any_labels_in_any_form_and_order_come_back(tmp_path_factory, names, form, order):
    folder = tmp_path_factory.mktemp("table")
    frame = pd.DataFrame({"label": names, "path": ["0.jpg", "1.jpg", "2.jpg"]}).iloc[order]
    for path in frame["path"]:
        (folder / path).touch()
    file = folder / f"t.{form if form.isalpha() else 'csv'}"
    if form == "parquet":
        frame.to_parquet(file)
    elif form.isalpha():
        frame.to_json(file, orient="records", lines=form == "jsonl")
    else:
        frame.to_csv(file, sep=form, index=False)
    assert labels(read_table(file, case="distinct", multilabel=False)) == [[n] for n in names]
