"""Whole runs, by the clock. Each takes the data and an empty folder, and yields named figures."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks import generated, time_spent
from benchmarks.processes import CUEFUSE, Usage, measure, workflow

Figures = Iterator[tuple[str, object]]
_HERE = Path(__file__).parent


def _scores(folder: Path) -> pd.Series:
    (file,) = folder.glob("results/*/scores.csv")
    scores = pd.read_csv(file).query("metric != 'accuracy'")
    return 100 * scores.groupby("experiment")["value"].mean()


def scenes(data: Path, work: Path) -> Figures:
    command = workflow(_HERE / "scenes.yaml", f"data={data}")
    ours = measure([*command, "only=exact"], work)
    yield "15 Scenes, images to score", f"{ours.seconds:.0f} s, {_scores(work)['exact']:.1f}%"
    manifest = work / "results/scenes/manifest.parquet"
    script = [sys.executable, "-m", "benchmarks.peer_pipeline", data / "scene15", manifest]
    peer = measure(["env", f"PYTHONPATH={_HERE.parent}", *script], work)
    yield (
        "The same by the peers' script",
        f"{peer.seconds:.0f} s, {100 * float(peer.output):.1f}%; "
        f"ours is {peer.seconds / ours.seconds:.1f} times as fast",
    )
    measure([*command, "main=exact"], work)
    yield "The same with the streaming solver", f"{_scores(work)['streaming']:.1f}%"


def scale(data: Path, work: Path) -> Figures:
    def run(table: Path, cores: int) -> Usage:
        shutil.rmtree(table.parent / "results", ignore_errors=True)
        command = workflow("fast", f"images={table}", "splits=1", cores=cores)
        return measure(command, table.parent, cores)

    table = generated.scenes(data, work / "small", 4485)
    # These runs are short, so they take turns, and the fastest of each counts.
    turns = [(run(table, 1), run(table, 2)) for _ in range(3)]
    alone, small = map(min, zip(*turns, strict=True))
    yield "`fast` on 4,485 images", small
    yield "The same on one core", f"{alone.seconds / small.seconds:.2f} times as long"
    table = generated.scenes(data, work / "large", 45_000)
    alone, large = run(table, 1), run(table, 2)
    yield "`fast` on 45,000 images", f"{large}; {large.seconds / small.seconds:.1f} times as long"
    yield "The same on one core", f"{alone.seconds / large.seconds:.2f} times as long"
    stages = defaultdict(list)
    for file in sorted(work.glob("large/results/_logs/*/**/*.tsv")):
        stage = file.relative_to(work / "large/results/_logs").parts[1]
        stages[stage].append(pd.read_table(file)["s"].sum())
    for stage, seconds in stages.items():
        yield f"Of that, {stage}", f"{sum(seconds):.0f} s in {len(seconds)} jobs"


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


ALL = {run.__name__: run for run in (scenes, scale, planning, voc, predict, fernando, elfiky)}
