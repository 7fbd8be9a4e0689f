"""`cuefuse explain`: heat maps as a PNG, and the cues' parts of the score as text."""

import argparse

from cuefuse.errors import InputError
from cuefuse.model.explanation import is_drawing
from cuefuse.model.trained import Model
from cuefuse.storage.overwriting import check_outputs
from cuefuse.text import for_terminal


def main(options: argparse.Namespace) -> int:
    is_input = options.out.resolve() in (options.image.resolve(), options.model.resolve())
    if is_input:
        raise InputError(f"--out would overwrite {options.out}, which is read. Name another file.")
    check_outputs([options.out], is_drawing, "Give --out another file.")
    found = Model.load(options.model).explain(options.image, options.label)
    found.save(options.out)
    print(for_terminal(found.title))
    for name, part in [*((cue.name, cue.total) for cue in found.cues), ("bias", found.bias)]:
        if part is not None:
            print(f"  {part:+.3f}  {name}")
    return 0
