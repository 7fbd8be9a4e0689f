"""Images with their boxes drawn in, all in one folder."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from cuefuse.app.cli.sorting import folded, numbered, shortened
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize, load_sized
from cuefuse.model.explanation import is_drawing
from cuefuse.model.locate import Box
from cuefuse.plotting import DPI
from cuefuse.storage.files import replacing
from cuefuse.storage.overwriting import check_writable, may_replace
from cuefuse.text import for_terminal

_SIZE, _LABEL_HEIGHT = WorkingSize(800), 24
_COLOURS = ("#ffd400", "#00e5ff", "#ff7ad9", "#7dff5a", "#ff9d3b")


class Drawings:
    def __init__(self, root: Path, pixels: PixelRule) -> None:
        check_writable(root, "Give --draw another folder.")
        self.root, self._pixels = root.resolve(), pixels

    def holds(self, path: Path) -> bool:
        """Whether a file is an earlier drawing, so that searching should pass it over."""
        return path.parent.resolve() == self.root and may_replace(path, is_drawing)

    def targets(self, paths: Iterable[str]) -> dict[str, Path]:
        """Give each image a file of its own, which replaces nothing but an earlier drawing."""
        sources = {path: Path(os.path.realpath(path)) for path in paths}
        taken = {folded(file.name) for file in sources.values() if file.parent == self.root}

        def is_free(target: Path) -> bool:
            if folded(target.name) in taken:
                return False
            return may_replace(target, is_drawing)

        targets = {}
        for path in sources:
            stems = numbered(shortened(Path(path).stem))
            targets[path] = next(filter(is_free, (self.root / f"{stem}.png" for stem in stems)))
            taken.add(folded(targets[path].name))
        return targets

    def draw(self, source: Path, boxes: Sequence[Box], target: Path) -> None:
        rgb, size = load_sized(source, _SIZE, self._pixels, is_new=True)
        image, scale = Image.fromarray(rgb).convert("RGBA"), np.divide(rgb.shape[1::-1], size)
        pen, labels = ImageDraw.Draw(image), list(dict.fromkeys(box.label for box in boxes))
        for box in reversed(boxes):
            colour = _COLOURS[labels.index(box.label) % len(_COLOURS)]
            sides = (np.array(box[2:]) * np.tile(scale, 2)).tolist()
            pen.rectangle(sides, outline="black", width=5)
            pen.rectangle(sides, outline=colour, width=3)
            text = f"{for_terminal(box.label)} {box.score:.2f}"
            left = max(0, min(sides[0] + 4, image.width - pen.textlength(text, font_size=18) - 4))
            # Above the box if there is room, or it would hide a small one.
            place = left, sides[1] + (2 if sides[1] < _LABEL_HEIGHT else -_LABEL_HEIGHT)
            pen.rectangle(pen.textbbox(place, text, font_size=18, stroke_width=3), fill=colour)
            pen.text(place, text, "black", font_size=18)
        with replacing(target) as partial:
            image.save(partial, "PNG", dpi=(DPI, DPI), compress_level=1)
