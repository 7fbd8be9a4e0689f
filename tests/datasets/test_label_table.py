import openpyxl
import pytest

from cuefuse.core.errors import InputError
from cuefuse.datasets.label_table import read_label_table
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.options import LabelTableSettings

CLEAN = (
    "path,label,split,group\nimg/a.jpg,007,train,g1\nimg/b.jpg,NA,test,g2\nimg/é.jpg,chêne,train,\n"
)
EXPECTED = {
    "img/a.jpg": (["007"], TRAIN, "g1"),
    "img/b.jpg": (["NA"], TEST, "g2"),
    "img/é.jpg": (["chêne"], TRAIN, ""),
}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "img").mkdir()
    for name in "abé":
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
    assert "1 photos are not in the table" in found.notes[0] and "é.jpg" in found.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("NA", ""), r"no label:\s+row 3: img/b.jpg"),
        (CLEAN.replace("img/b.jpg", ""), r"no path:\s+row 3"),
        (CLEAN.replace("b.jpg", "x.jpg"), r"name no file.*\s+row 3: img/x.jpg"),
        (
            CLEAN.replace("007", "Oak").replace("NA", "oak "),
            r"letter case.*\s+row 3: 'oak' beside 'Oak'",
        ),
        (CLEAN + "./img/a.jpg,elm,train,g1", r"table.multilabel.*\s+row 2: .*\s+row 5: "),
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
