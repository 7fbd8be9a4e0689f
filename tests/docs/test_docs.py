import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from tests import published
from tests.pipeline.running import CHECKOUT, call

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md"), CHECKOUT / "config/README.md"])


def test_configuration_reference_is_in_step_with_the_settings():
    page = runpy.run_path(CHECKOUT / "docs/reference.py")["page"]()
    assert (CHECKOUT / "docs/configuration.md").read_text() == page + "\n"
    assert "| None" not in page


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
        ("docs/tutorial.md", "labels.csv", "new/1.png,red_star"),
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
    """A block that starts with `# NAME.EXT` is saved under that name; sh and python blocks run."""
    for name in ("red_star", "red_disc", "blue_disc"):
        shutil.copytree(drawn / name, tmp_path / "photos" / name)
    (tmp_path / "new").mkdir()
    for number in (1, 2):
        published.save(tmp_path / f"later/red_star/{number}.png", 0, 100 + number)
        shutil.copy(drawn / f"red_star/0{number}.png", tmp_path / f"new/{number}.png")
    published.class_folders(tmp_path / "data/scene15", ["coast", "forest", "street"], each=8)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (CHECKOUT / page).read_text(), re.S):
        if named := re.match(r"# (\w+\.\w+)\n", code):
            (tmp_path / named[1]).write_text(code)
        elif language != "console":
            runner = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[language]
            call([*runner, code], cwd=tmp_path, env=environment)
    assert content in (tmp_path / file).read_text()
