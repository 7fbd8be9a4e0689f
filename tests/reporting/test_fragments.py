import re
import shutil
import subprocess

import pytest

from cuefuse.reporting.fragments import as_fragment
from cuefuse.reporting.tables import as_markdown
from tests.reporting.test_tables import HOSTILE, frame
from tests.running import CHECKOUT

needs_latex = pytest.mark.skipif(
    not shutil.which("pdftotext") or not shutil.which("pdflatex"), reason="needs LaTeX"
)
ROWS = [
    {"experiment": "mine", "label": "A", "paper": {"soccer": 90, "sports8": 80.25}},
    {"experiment": "mine", "label": "B", "paper": {"soccer": 70}, "classes": {"b": 60}},
]
CITED = {"soccer": {"score": 95.5, "size": 7, "source": "Someone 2010"}}


def compiled(folder, files):
    """Set fragments in one document, and return its text. None may stick out of the page."""
    inputs = "".join(rf"\input{{{file}}}\clearpage" for file in files)
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (folder / "all.tex").write_text(start + inputs + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert not done.returncode and not re.search("Overfull|too large", done.stdout), done.stdout
    text = subprocess.check_output(["pdftotext", "-layout", "all.pdf", "-"], cwd=folder, text=True)
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("across", "lines"),
    [
        (
            "datasets",
            [r"A & 10 & 87.5 $\pm$ 17.7 & 90.0 & not run & 80.25", "cited) & 7 &  & 95.5"],
        ),
        ("methods", [r"Soccer & 7 & 95.5 & 10 & 87.5 $\pm$ 17.7 & 90.0 & 10 & 87.5"]),
        ("classes", ["Soccer &  & b & mean", r"B & ours & 75.0 $\pm$ 35.4", "paper & 60.0 & 70.0"]),
        (None, [r"\midrule Sports Events & A &  & not run & 80.25"]),
    ],
)
def test_each_layout_sets_ours_beside_the_paper_s(across, lines):
    fragment = as_fragment(*frame(ROWS, table={"across": across, "cited": CITED}), "run-table1")
    assert [line for line in lines if line not in fragment] == []
    assert r"\label{tab:run-table1}" in fragment and "Someone 2010" in fragment
    assert "documentclass" not in fragment


@needs_latex
@pytest.mark.parametrize("across", ["datasets", "methods", "classes", None])
def test_users_text_stays_text(tmp_path, across):
    rows = [{"experiment": "mine", "label": label} for label in HOSTILE]
    found = frame(rows, table={"across": across, "notes": {"soccer": "100% #2"}})
    (tmp_path / "t.tex").write_text(as_fragment(*found, HOSTILE[5]))
    text = compiled(tmp_path, ["t"]).replace(" ", "")
    assert all(part in text for part in ("<b>x", "&5%", "$x$", "\\input{x}", "(1)100%#2"))


@needs_latex
@pytest.mark.parametrize("across", ["datasets", "classes", None])
def test_a_long_table_goes_on_over_several_pages_under_one_number(tmp_path, across):
    rows = [ROWS[1] | {"label": f"method{n}"} for n in range(80)]
    (tmp_path / "t.tex").write_text(as_fragment(*frame(rows, table={"across": across}), "long"))
    text = compiled(tmp_path, ["t"])
    assert re.findall(r"method(\d+)", text) == [str(n) for n in range(80)]
    assert "Table 2:" not in text and text.count("In percent") == 1
    assert text.count("Table 1:") == text.count("(continued)") + 1 > 2
    # Each page names its data set, and so do the notes.
    assert text.split("In percent")[0].count("Soccer") == text.count("Table 1:")


def test_each_page_of_many_classes_has_the_names_of_its_own_classes():
    row = {"experiment": "mine", "classes": {f"class{n}": n for n in range(200)}}
    pages = as_fragment(*frame([row], table={"across": "classes"}), "wide").split(r"\end{table}")
    assert len(pages) > 3
    for page in pages:
        assert re.findall(r"class(\d+)", page) == re.findall(r"& (\d+)\.0\b", page)


def test_the_notes_explain_only_the_columns_that_are_shown():
    found = frame([ROWS[0] | {"ours": True}], contest=True)
    for words in ("milliseconds", "beaten"):
        assert words in as_markdown(*found) and words not in as_fragment(*found, "presets")


@needs_latex
def test_the_reference_fragments_compile(tmp_path):
    files = sorted(CHECKOUT.glob("results/reference/*/latex/*.tex"))
    assert files and f"Table {len(files)}:" in compiled(tmp_path, files)
