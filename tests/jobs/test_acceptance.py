"""Runs of the shipped configs, at their real settings."""

import re
import subprocess

import pandas as pd
import pytest

from tests import published
from tests.reporting.test_fragments import compiled
from tests.running import CHECKOUT, mean_scores, snakemake

pytestmark = pytest.mark.slow


def paper(directory, name, only, *config):
    """Plan the whole config, and run one experiment of each kind."""
    arguments = ["--configfile", CHECKOUT / f"config/{name}.yaml", "--config", "splits=1", *config]
    snakemake(directory, "--dry-run", *arguments)
    output = snakemake(directory, *arguments, f"only={','.join(only.split())}")
    files = (directory / "results" / name / "tables").glob("table*.csv")
    tables = pd.concat({path.stem: pd.read_csv(path) for path in files})
    return tables.assign(is_run=tables["experiment"].isin(only.split())), output


def test_demo_needs_both_shape_and_colour(tmp_path):
    output, scores = snakemake(tmp_path), mean_scores(tmp_path / "results/demo")
    assert scores["late_fusion"] > 0.1 + scores[["sift", "hue", "colour_names"]].max()
    assert "synthetic" in output and "compact_pyramid" in output
    assert "Nothing to be done" in snakemake(tmp_path)
    snakemake(tmp_path, "--report", tmp_path / "snakemake.html")
    assert "scores.csv" in (tmp_path / "snakemake.html").read_text()


def test_soccer_at_the_default_settings(tmp_path, data):
    config = [f"images={data / 'soccer'}", "name=soccer", "only=late_fusion", "splits=1"]
    snakemake(tmp_path, "--config", *config)
    assert mean_scores(tmp_path / "results/soccer")["late_fusion"] >= 0.83


def test_fernando_on_one_split_of_soccer(tmp_path, data):
    only = "sift colour_names slf_3 ca_3 lrff_2 improved_lrff_2 lr icsk mkl"
    tables, _ = paper(tmp_path, "fernando2012", only, f"data={data}", "datasets=soccer")
    is_run = tables["is_run"] & (tables["dataset"] == "soccer")
    soccer = tables[is_run]
    assert soccer["ours"].notna().all() and (soccer["status"] == "comparable").all()
    assert (tables[~is_run]["status"] == "not run").all()
    ours = soccer.set_index("experiment")["ours"]
    assert (
        ours["slf_3"] > 80 and ours["improved_lrff_2"] > 75 and ours["colour_names"] > ours["sift"]
    )


def test_elfiky_on_generated_images_in_the_official_layouts(tmp_path):
    published.class_folders(
        tmp_path / "data/sports8/event_img", ["polo", "bocce", "rowing"], each=8
    )
    published.voc(tmp_path / "data/voc2009", 2009, ["train", "val"])
    only = "pyramid compact_fusion ditc@500 cell_aib@500 plain_pls@50 comp_pyr@24 product_kernel"
    tables, output = paper(tmp_path, "elfiky2012", only, f"data={tmp_path / 'data'}")
    cited, tables = (
        tables[(tables["status"] == "cited") == is_cited] for is_cited in (True, False)
    )
    present = tables["is_run"] & tables["dataset"].isin(["sports8", "voc2009"])
    assert len(cited) == 5 and cited["ours"].isna().all()
    assert tables[present]["ours"].notna().all() and (tables[present]["status"] == "sample").all()
    assert tables[~present]["ours"].isna().all() and tables["difference"].isna().all()
    assert "scene15: Not run" in output
    assert tables.query("settings == 'paper'")["paper"].notna().sum() == 124
    results = tmp_path / "results/elfiky2012"
    assert "Table 10:" in compiled(tmp_path, results.glob("latex/*.tex"))
    assert (results / "figures/figure2.pdf").read_bytes().startswith(b"%PDF")
    verdicts = re.findall(
        r"\| (holds|fails|unclear|sample|not run) ", (results / "claims.md").read_text()
    )
    assert set(verdicts) == {"sample", "not run"}
    for source in (results / "tables").glob("*.tex"):
        subprocess.run(
            ["pdflatex", "-halt-on-error", source], cwd=tmp_path, check=True, capture_output=True
        )


@pytest.mark.parametrize("name", ["fernando2012", "elfiky2012"])
def test_a_papers_tables_fill_on_any_folder(name, tmp_path):
    published.class_folders(tmp_path / "photos", ["ash", "elm", "oak"], each=10)
    config = ["--configfile", CHECKOUT / f"config/{name}.yaml", "--config", "splits=1"]
    snakemake(tmp_path, *config, f"images={tmp_path / 'photos'}", "name=own")
    results = tmp_path / "results/own"
    for file in results.glob("latex/*.tex"):
        table = pd.read_csv(results / f"tables/{file.stem}.csv")
        assert table["ours"].notna().all() and set(table["dataset"]) == {"photos"}
        assert "Paper" not in file.read_text() + (results / f"tables/{file.stem}.md").read_text()
    assert "Table 4:" in compiled(tmp_path, results.glob("latex/*.tex"))
    assert "not run" not in (results / "claims.md").read_text()
