"""The manual's commands that need the published data sets, which are too long to run whole."""

import re
import shutil

import pytest

from tests import published
from tests.docs.test_docs import PAGES, assert_is_shown, blocks, run_block
from tests.running import CHECKOUT, call

COMMANDS = {
    line.partition("  #")[0].strip()
    for page in PAGES
    for language, code in blocks(page)
    if language == "console"
    for line in re.findall(r"^\$ (.+)", code.replace("\\\n", ""), re.M)
}
#: CI runs these itself, or tests/app/test_installed.py and test_deployment.py run their like.
#: Only the commands that install a GPU's runtime are run nowhere.
_ELSEWHERE = r"\.ci/run|.*--profile |cat status|python service|curl |pip install .*gpu"
_KINDS = {
    "workflow": r"snakemake (?!--profile)",
    "benchmarks": r"\.venv/bin/python -m benchmarks ",
    "make": r"(CUEFUSE_DATA=DIR )?make ",
}


def commands(kind):
    return sorted(command for command in COMMANDS if re.match(_KINDS[kind], command))


@pytest.fixture
def clone(tmp_path):
    for name in (".venv", "Makefile", "Snakefile", "config", "workflow"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    shutil.copytree(CHECKOUT / "results/reference", tmp_path / "results/reference")
    return tmp_path


def test_no_command_goes_unchecked():
    checked = "|".join([_ELSEWHERE, *_KINDS.values()])
    assert [command for command in COMMANDS if not re.match(checked, command)] == []


def test_the_targets_of_make_exist():
    run_block("sh", "\n".join(f"{command} --dry-run" for command in commands("make")), CHECKOUT)


def test_the_benchmarks_exist():
    """By their source, since importing them needs the peers."""
    source = "".join(file.read_text() for file in CHECKOUT.glob("benchmarks/*.py"))
    text = " ".join([*commands("benchmarks"), *(page.read_text() for page in PAGES)])
    named = re.findall(r"-m benchmarks (?:--data DIR )?([a-z_ ]+)", text)
    assert set(" ".join(named).split()) <= set(re.findall(r"^def ([a-z]\w+)", source, re.M))


@pytest.mark.slow
def test_the_workflows_can_be_planned(clone):
    published.voc(clone / "DIR/voc2007", 2007, ("trainval", "test"), each=200)
    for name in ("soccer", "butterflies"):
        published.class_folders(clone / "DIR" / name, ["a", "b", "c"], each=45)
    for command in commands("workflow"):
        printed = run_block("sh", f"{command} --dry-run", clone)
        assert "This was a dry-run" in printed


_BROKEN_CUE = """\
from cuefuse.cues.hue import Hue


class BrokenHue(Hue):
    def describe(self, image, part):
        return super().describe(image, part) // 200
"""


@pytest.mark.slow
def test_a_regenerated_table_agrees_with_the_stored_one_unless_a_cue_is_broken(data, clone):
    def reproduce(*settings):
        config = " ".join(["datasets=soccer only=hue,colour_names main=hue", *settings])
        command = ["make", "--old-file=install", "reproduce", f"CONFIG={config}"]
        return call(["env", "PYTHONPATH=.", f"CUEFUSE_DATA={data}", *command], cwd=clone).stdout

    shown = next(code for language, code in blocks("docs/reproduction.md") if language == "text")
    assert_is_shown(shown, printed := reproduce())
    assert "The runs agree: of the 2 scores" in printed
    (clone / "broken.py").write_text(_BROKEN_CUE)
    printed = reproduce("steps.hue.type=broken:BrokenHue", "steps.hue.keypoints=keypoints")
    assert re.search("do not agree: of the 2 scores .* 1 differs .* for hue on soccer", printed)
