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
from cuefuse.datasets.demo import draw_demo
from tests import published
from tests.running import CHECKOUT, call

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md"), CHECKOUT / "config/README.md"])

SHAPES = "red_star", "red_disc", "blue_disc"


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (CHECKOUT / page).read_text(), re.S)


def run_block(language, code, folder):
    """A block that starts with `# NAME.EXT` is saved under that name; sh and python blocks run."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    if named := re.match(r"(?:#|<!--) (\w+\.\w+)( -->)?\n", code):
        (folder / named[1]).write_text(code)
    elif language != "console":
        runner = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[language]
        call([*runner, code], cwd=folder, env=environment)


def test_configuration_reference_is_in_step_with_the_settings():
    page = runpy.run_path(CHECKOUT / "docs/reference.py")["page"]()
    assert (CHECKOUT / "docs/configuration.md").read_text() == page + "\n"
    assert "| None" not in page


def test_figures_are_those_of_the_stored_results():
    passages = list(runpy.run_path(CHECKOUT / "docs/figures.py")["passages"]())
    texts = {page: " ".join((CHECKOUT / page).read_text().split()) for page, _ in passages}
    assert [(page, text) for page, text in passages if text not in texts[page]] == []


def test_every_stored_run_names_a_clean_commit_and_those_of_one_kind_the_same():
    runs = (CHECKOUT / "results/reference").iterdir()
    origins = {run.name: json.loads((run / "provenance.json").read_text()) for run in runs}
    of_default = {"probe", "few_images", "pointing"}
    for names in (of_default, origins.keys() - of_default):
        ((commit, is_dirty),) = {(origins[n]["commit"], origins[n]["dirty"]) for n in names}
        assert commit and not is_dirty


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_architecture_shows_the_real_rule_graph_and_every_rule_and_folder():
    page = (CHECKOUT / "docs/architecture.md").read_text()
    assert runpy.run_path(CHECKOUT / "docs/rule_graph.py")["rule_graph"]() in page
    rules = "".join(file.read_text() for file in CHECKOUT.glob("workflow/rules/*"))
    assert all(f"| `{rule}` |" in page for rule in re.findall(r"^rule (\w+)", rules, re.M))
    assert all(f"| `{folder}/" in page for folder in re.findall(r"{dataset}/(\w+)/", rules))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "file", "content"),
    [
        ("docs/python.md", "trees.cuefuse.work/results/photos/scores.csv", "fast"),
        ("docs/extending.md", "results/photos/scores.csv", "mean_colour"),
        (
            "docs/variations.md",
            "results/fewer_words/tables/differences.csv",
            "fewer@200,compact_shape",
        ),
        ("config/README.md", "results/photos/choices.csv", "early_fusion,1,chosen"),
    ],
)
def test_examples_run(page, file, content, drawn, tmp_path):
    for name in SHAPES:
        shutil.copytree(drawn / name, tmp_path / "photos" / name)
    published.class_folders(tmp_path / "data/scene15", ["coast", "forest", "street"], each=8)
    (tmp_path / "new").mkdir()
    for number in (1, 2):
        shutil.copy(drawn / f"red_star/0{number}.png", tmp_path / f"new/{number}.png")
    for language, code in blocks(page):
        run_block(language, code, tmp_path)
    assert content in (tmp_path / file).read_text()


@pytest.mark.slow
def test_the_inspection_page_leads_from_surfaces_to_a_threshold_and_a_map(tmp_path, random):
    folders = ["surfaces/good"] * 14 + ["surfaces/crack"] * 10
    names = [*(f"{f}/{n}.png" for n, f in enumerate(folders)), *(f"new/{n}.png" for n in range(8))]
    for name, has_crack in zip(names, [0] * 14 + [1] * 14 + [0] * 4, strict=True):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        surface(random, has_crack).save(tmp_path / name)
    for language, code in blocks("docs/inspection.md"):
        run_block(language, code, tmp_path)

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
def test_the_tutorial_leads_from_unlabelled_photos_to_a_threshold(page, tmp_path):
    draw_demo(tmp_path / "drawn", images_a_class=24)
    truth = {}
    for number, file in enumerate(f for n in SHAPES for f in sorted(tmp_path.glob(f"drawn/{n}/*"))):
        folder = {0: "new", 1: f"later/{file.parent.name}"}.get(number % 8, "pile")
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        truth[file.rename(tmp_path / folder / f"{number}.png").name] = file.parent.name

    for language, code in blocks("docs/tutorial.md"):
        run_block(language, code, tmp_path)
        if "cuefuse suggest" in code:
            page.goto((tmp_path / "labelling/label.html").as_uri())
            for image in page.locator("#strip img").all():
                page.keyboard.press("n")
                page.keyboard.type(truth[Path(json.loads(image.get_attribute("data-path"))).name])
                page.keyboard.press("Enter")
            with page.expect_download() as download:
                page.keyboard.press("s")
            download.value.save_as(tmp_path / "labels.csv")

    assert len(pd.read_csv(tmp_path / "labels.csv")) == 42
    found = pd.read_csv(tmp_path / "found.csv")
    is_star = found["path"].map(lambda path: truth[Path(path).name]) == "red_star"
    assert is_star.sum() == 3 and (found["label"][is_star] == "red_star").all()
    assert (found["label"][~is_star] == "red_star").sum() <= 2


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_a_cue_from_outside_gets_its_row_in_a_paper_s_table(tmp_path):
    published.class_folders(tmp_path / "data/soccer", ["acmilan", "barcelona", "chelsea"], each=8)
    config = next(code for _, code in blocks("docs/variations.md") if "add_rows" in code)
    assert len(config.splitlines()) <= 20
    run_block("yaml", config, tmp_path)
    run_block(*blocks("docs/extending.md")[0], tmp_path)
    commands = next(code for _, code in blocks("docs/variations.md") if "--report" in code)
    fewer = "data=data only=hue,mine main=mine splits=1"
    run_block("sh", commands.replace("$ ", "").replace("data=data", fewer), tmp_path)

    results = tmp_path / "results/my_table"
    table = pd.read_csv(results / "tables/table2.csv")
    assert len(table) == 21 and table["ours"].notna().sum() == 2
    assert table.iloc[-1][["label", "settings", "size"]].tolist() == ["Mean colour", "ours", 300]
    assert [file.name for file in results.glob("latex/*")] == ["table2.tex"]
    assert "deviation" not in (results / "tables/table2.md").read_text()
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        r"\input{results/my_table/latex/table2}\includegraphics{results/my_table/figures/colours}"
        r"\end{document}"
    )
    call(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path)
    page = (tmp_path / "table.html").read_text()
    assert "table2.md" in page and "colours.png" in page and "figure3.png" not in page
