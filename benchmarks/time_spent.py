"""Where a run's time goes, from py-spy's samples of all its processes."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

# A sample belongs to the first stage whose pattern occurs anywhere in its stack.
STAGES = {
    "Start-up": r"_find_and_load|_compile_for_args",
    "Snakemake and planning": r"/snakemake/",
    "Tables and report": r"write_(results|report|table|analysis)|plot_figure",
    "Disk": r"storage\.py(?!.*cuefuse/)",
    "Decoding": r"datasets/images",
    "Interest points": r"keypoints/detectors",
    "SIFT": r"cues/(colour_)?sift",
    "Self-similarity": r"cues/self_similarity",
    "Colour cues": r"cues/",
    "Dictionaries": r"learn_dictionaries",
    "Word assignment": r"dictionary/nearest",
    "Kernels": r"classifiers/(additive|kernels)",
    "Compression": r"compression/(aib|ditc|information|projections)|Projection\.",
    "Pyramids and attention": r"encoding/",
    "SVMs and regressions": r"classifiers/(dual|linear|logistic_path|lrff)",
    "Other": r"",
}


def sampled(command: Sequence[object], samples: Path) -> list[object]:
    options = [
        "--subprocesses",
        "--nonblocking",
        "--rate",
        5,
        "--format",
        "raw",
        "--full-filenames",
    ]
    spy = Path(sys.executable).with_name("py-spy")
    return [spy, "record", *options, "--output", samples, "--", *command]


def shares(samples: Path) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for line in samples.read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        frames = re.split(r'process \d+:"[^"]*"', stack)[-1]
        counts[next(name for name, mark in STAGES.items() if re.search(mark, frames))] += int(count)
    return {name: count / counts.total() for name, count in counts.most_common()}
