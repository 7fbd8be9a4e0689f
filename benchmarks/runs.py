"""Whole runs, by the clock. Each takes the data and an empty folder, and yields named figures."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks import generated, time_spent, timeline
from benchmarks.processes import CUEFUSE, measure, workflow

Figures = Iterator[tuple[str, object]]
_HERE = Path(__file__).parent


def _scores(folder: Path) -> pd.Series:
    (file,) = folder.glob("results/*/scores.csv")
    scores = pd.read_csv(file).query("metric != 'accuracy'")
    return 100 * scores.groupby("experiment")["value"].mean()


def _peer(script: str, data: Path, folder: Path) -> tuple[float, float]:
    """Return its seconds and its score, on the split of the run in a folder."""
    (manifest,) = folder.glob("results/*/manifest.parquet")
    command = [sys.executable, "-m", f"benchmarks.{script}", data / "scene15", manifest]
    usage = measure(["env", f"PYTHONPATH={_HERE.parent}", *command], folder)
    return usage.seconds, 100 * float(usage.output)


def scenes(data: Path, work: Path) -> Figures:
    command = workflow(_HERE / "scenes.yaml", f"data={data}")
    ours = measure(command, work / "ours").seconds
    yield "15 Scenes, images to report", f"{ours:.1f} s, {_scores(work / 'ours')['exact']:.1f}%"
    seconds, score = _peer("peer_pipeline", data, work / "ours")
    yield (
        "The same by the peers' script",
        f"{seconds:.1f} s, {score:.1f}%; {seconds / ours:.2f} times",
    )


def scale(data: Path, work: Path) -> Figures:
    for count in (2500, 25_000):
        table = generated.scenes(data, work / str(count), count)
        settings = f"images={table}", "splits=1", "split={folds: 5}", "save_model=all"
        command, folder = workflow("fast", *settings), table.parent
        usage, jobs = measure(command, folder), timeline.jobs(folder)
        yield f"`fast` on {count:,} images", f"{usage}; {_scores(folder)['fast']:.1f}%"
        chain, total = jobs["chain"].max(), jobs["seconds"].sum()
        yield "Its longest chain", f"{chain:.0f} of {total:.0f} s of work, {chain / total:.1%}"
        yield "Planning it again", measure([*command, "--dry-run"], folder)
        for stage, some in jobs.groupby("stage", sort=False):
            seconds, used, asked = some["seconds"], some["used_mb"].max(), some["asked_mb"].max()
            memory = f"{used} MB of {asked:.0f} asked for" if asked > 0 else f"{used} MB"
            yield (
                f"Its {len(some)} jobs for {stage}",
                f"{seconds.sum():.0f} s, the longest {seconds.max():.0f}; {memory}",
            )


def planning_memory(data: Path, work: Path) -> Figures:
    peaks = {}
    for count in (25_000, 250_000):
        table = generated.scenes(data, work / str(count), count)
        settings = f"images={table}", "split={folds: 5}", "save_model=all"
        usage = measure([*workflow("fast", *settings), "--dry-run"], table.parent)
        peaks[count] = 1e6 * usage.memory_gb
        yield (
            f"Planning five folds of {count:,} images",
            f"{usage.seconds:.0f} s, {usage.memory_gb:.2f} GB",
        )
    yield "For each further image", f"{(peaks[250_000] - peaks[25_000]) / 225_000:.2f} kB"


def demo(_data: Path, work: Path) -> Figures:
    yield "The demo", measure(workflow("config"), work)


def planning(data: Path, work: Path) -> Figures:
    generated.voc(data, work, 5000, 5000)
    command = [*workflow("elfiky2012", f"data={work}"), "--dry-run"]
    first, again = (measure(command, work).seconds for _ in range(2))
    yield "Dry run of Elfiky et al. on 10,000 images", f"{first:.1f} s; a second one {again:.1f} s"


def voc(data: Path, work: Path) -> Figures:
    generated.voc(data, work, 5011, 4952)
    only = ["datasets=voc2007", "only=pyramid,compact_shape", "main=compact_shape"]
    usage = measure(workflow("elfiky2012", f"data={work}", *only), work)
    yield (
        "9,963 pyramids of 84,000 bins: SVMs on them whole, and after DITC to 15,000",
        f"largest job {usage.memory_gb:.1f} GB, disk {usage.disk_gb:.1f} GB",
    )


def predict(data: Path, work: Path) -> Figures:
    photos = sorted((data / "flower17/jpg").glob("*.jpg")) * 4
    for preset, counts in (("accurate", [1]), ("fast", [500, 5000])):
        options = ["--out", preset, "--preset", preset, "--config", "splits=1"]
        measure([CUEFUSE, "train", data / "soccer", *options], work)
        for count in counts:
            usage = measure([CUEFUSE, "predict", preset, *photos[:count]], work)
            figure = f"{usage.seconds:.1f} s, {1000 * usage.memory_gb:.0f} MB"
            yield f"`cuefuse predict` with `{preset}` on {count} of the flowers", figure


def _paper(name: str, data: Path, work: Path) -> Figures:
    command = time_spent.sampled(workflow(name, f"data={data}"), work / "samples.txt")
    yield f"`{name}`", measure(command, work)
    shares = time_spent.shares(work / "samples.txt").items()
    yield "Of that", "; ".join(f"{stage} {share:.0%}" for stage, share in shares if share >= 0.005)


def fernando(data: Path, work: Path) -> Figures:
    return _paper("fernando2012", data, work)


def elfiky(data: Path, work: Path) -> Figures:
    return _paper("elfiky2012", data, work)


ALL = {
    run.__name__: run
    for run in (scenes, scale, planning_memory, demo, planning, voc, predict, fernando, elfiky)
}
