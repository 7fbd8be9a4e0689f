import json
import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from benchmarks.cameras import surface
from tests import published
from tests.running import CHECKOUT, call

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md"), CHECKOUT / "config/README.md"])

SHAPES = "red_star", "red_disc", "blue_disc"


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (CHECKOUT / page).read_text(), re.S)


def run_block(language, code, folder):
    """Save a block that starts with `# NAME.EXT`. Run sh and python blocks, and give the output."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    if named := re.match(r"(?:#|<!--) (\w+\.\w+)( -->)?\n", code):
        (folder / named[1]).write_text(code)
    elif language not in ("console", "text", "snakemake"):
        runner = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[language]
        done = call([*runner, code], cwd=folder, env=environment)
        return done.stdout + done.stderr
    return ""


def assert_is_shown(text, printed):
    """Numbers differ between processors, and `...` stands for anything."""

    def plain(lines):
        return " ".join(re.sub(r"[-+]?\d[\d.]*", "0", lines).split())

    parts = (part for line in text.splitlines() for part in line.split("..."))
    assert [part for part in parts if plain(part) not in plain(printed)] == [], printed


def run_page(page, folder, after_block=lambda code: None):
    printed = ""
    for language, code in blocks(page):
        if language == "text":
            assert_is_shown(code, printed)
        printed = run_block(language, code, folder)
        after_block(code)


@pytest.fixture
def examples(tmp_path):
    """A folder with the manual's images."""
    call([sys.executable, CHECKOUT / "docs/example_images.py"], cwd=tmp_path)
    return tmp_path


def test_the_example_images_replace_nothing(tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new/1.png").write_text("mine")
    done = call([sys.executable, CHECKOUT / "docs/example_images.py"], fails=True, cwd=tmp_path)
    assert "new exists" in done.stderr and (tmp_path / "new/1.png").read_text() == "mine"


def test_configuration_reference_is_in_step_with_the_settings():
    page = runpy.run_path(CHECKOUT / "docs/reference.py")["page"]()
    assert (CHECKOUT / "docs/configuration.md").read_text() == page + "\n"
    assert "| None" not in page


def test_figures_are_those_of_the_stored_results():
    passages = list(runpy.run_path(CHECKOUT / "docs/figures.py")["passages"]())
    texts = {page: " ".join((CHECKOUT / page).read_text().split()) for page, _ in passages}
    assert [(page, text) for page, text in passages if text not in texts[page]] == []


def test_the_stored_runs_come_from_one_clean_commit():
    runs = (CHECKOUT / "results/reference").iterdir()
    origins = [json.loads((run / "provenance.json").read_text()) for run in runs]
    ((commit, is_dirty),) = {(origin["commit"], origin["dirty"]) for origin in origins}
    assert commit and not is_dirty


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_architecture_shows_the_real_rule_graph_and_every_rule_and_folder():
    page = (CHECKOUT / "docs/architecture.md").read_text()
    assert runpy.run_path(CHECKOUT / "docs/rule_graph.py")["rule_graph"]() in page
    rules = "".join(file.read_text() for file in CHECKOUT.glob("workflow/rules/*"))
    assert all(f"| `{rule}` |" in page for rule in re.findall(r"^rule (\w+)", rules, re.M))
    assert all(f"| `{folder}/" in page for folder in re.findall(r"{dataset}/(\w+)/", rules))


@pytest.mark.slow
def test_the_pages_on_training_and_using_a_model(examples):
    run_page("README.md", examples)
    for page in ("own-images", "few-labels", "evidence", "checking", "presets", "cluster"):
        run_page(f"docs/{page}.md", examples)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "file", "content"),
    [
        ("docs/python.md", "shapes.cuefuse.work/results/photos/scores.csv", "fast"),
        ("docs/extending.md", "results/my_steps/scores.csv", "mine"),
        ("config/README.md", "results/photos/choices.csv", "early_fusion,1,chosen"),
    ],
)
def test_examples_run(page, file, content, examples):
    run_page(page, examples)
    assert content in (examples / file).read_text()


@pytest.mark.slow
def test_the_inspection_page_leads_from_surfaces_to_a_threshold_and_a_map(tmp_path, random):
    folders = ["surfaces/good"] * 14 + ["surfaces/crack"] * 10
    names = [*(f"{f}/{n}.png" for n, f in enumerate(folders)), *(f"new/{n}.png" for n in range(8))]
    for name, has_crack in zip(names, [0] * 14 + [1] * 14 + [0] * 4, strict=True):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        surface(random, has_crack).save(tmp_path / name)
    run_page("docs/inspection.md", tmp_path)

    quoted = blocks("docs/inspection.md")[1][1].split(": ")[-1].strip()
    assert quoted in (tmp_path / "cracks.cuefuse.work/results/surfaces/report.html").read_text()
    is_found = pd.read_csv(tmp_path / "found.csv")["label"] == "crack"
    assert is_found[:4].all() and is_found[4:].sum() <= 1
    boxes = pd.read_csv(tmp_path / "boxes.csv").query("label == 'crack'")
    assert len(boxes) == 4 and (tmp_path / "map.png").exists()
    for box in boxes.itertuples():
        inside = Image.open(tmp_path / box.path).crop((box.left, box.top, box.right, box.bottom))
        assert inside.getextrema()[0] <= 72 and max(inside.size) < 130


@pytest.mark.slow
def test_the_tutorial_leads_from_unlabelled_photos_to_a_threshold(page, examples):
    truth = {file.name: file.parent.name for file in examples.glob("photos/*/*")}

    def label_the_picks(code):
        if "cuefuse suggest" in code:
            page.goto((examples / "labelling/label.html").as_uri())
            for image in page.locator("#strip img").all():
                page.keyboard.press("n")
                page.keyboard.type(truth[Path(json.loads(image.get_attribute("data-path"))).name])
                page.keyboard.press("Enter")
            with page.expect_download() as download:
                page.keyboard.press("s")
            download.value.save_as(examples / "labels.csv")

    run_page("docs/tutorial.md", examples, label_the_picks)
    assert len(pd.read_csv(examples / "labels.csv")) == 42
    found = pd.read_csv(examples / "found.csv")
    is_star = found["path"].isin(["new/1.png", "new/2.png", "new/3.png"])
    assert is_star.sum() == 3 and (found["label"][is_star] == "red_star").all()
    assert (found["label"][~is_star] == "red_star").sum() <= 2


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_a_cue_from_outside_gets_its_row_in_a_paper_s_table(tmp_path):
    published.class_folders(tmp_path / "data/scene15", ["coast", "forest", "street"], each=8)
    published.class_folders(tmp_path / "data/soccer", ["acmilan", "barcelona", "chelsea"], each=8)
    shutil.copytree(CHECKOUT / "results/reference", tmp_path / "results/reference")
    config = next(code for _, code in blocks("docs/variations.md") if "add_rows" in code)
    assert len(config.splitlines()) <= 20
    run_block(*blocks("docs/extending.md")[0], tmp_path)
    run_page("docs/variations.md", tmp_path)
    differences = tmp_path / "results/fewer_words/tables/differences.csv"
    assert "fewer@200,compact_shape" in differences.read_text()

    results = tmp_path / "results/my_table"
    table = pd.read_csv(results / "tables/table2.csv")
    assert len(table) == 21 and table["ours"].notna().sum() == 2
    assert table.iloc[-1][["label", "settings", "size"]].tolist() == ["Mean colour", "ours", 300]
    assert [file.name for file in results.glob("latex/*")] == ["table2.tex"]
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        r"\input{results/my_table/latex/table2}\includegraphics{results/my_table/figures/colours}"
        r"\end{document}"
    )
    call(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path)
    page = (tmp_path / "table.html").read_text()
    assert "table2.md" in page and "colours.png" in page and "figure3.png" not in page
