"""`cuefuse info`: what a model's file says of itself."""

import argparse

from cuefuse.model.file import read_summary
from cuefuse.text import for_terminal

_NOT_RECORDED = "not recorded by the release that trained it"


def main(options: argparse.Namespace) -> int:
    model = read_summary(options.model)
    facts = dict.fromkeys(("Score", "Preset", "Training images", "Versions"), _NOT_RECORDED)
    if origin := model.origin:
        score = origin.score
        interval = f"95% interval {score.low:.1f} to {score.high:.1f}"
        count = f" on {score.images} images" if score.images else ""
        facts = {
            "Score": f"{score.value:.1f}% {score.metric}{count} ({interval})",
            "Scored on": score.basis,
            "Preset": origin.experiment,
            "Choice": origin.choice,
            "Training images": str(origin.n_images),
            "Versions": ", ".join(f"{name} {number}" for name, number in origin.versions.items()),
        }
    facts |= {
        "Format": str(model.format),
        "Steps": ", ".join(model.steps),
        "Imports": ", ".join(map(ascii, model.modules)) or "no module of its own",
        "Classes": f"{len(model.classes)}{', several an image' if model.multilabel else ''}",
    }
    lines = [f"{name + ':':17}{value}" for name, value in facts.items() if value]
    print("\n".join(map(for_terminal, [*lines, *map("  {}".format, model.classes)])))
    return 0
