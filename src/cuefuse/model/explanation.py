"""An explanation, and its picture."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from cuefuse.plotting import DPI, STYLE, rendered
from cuefuse.storage.files import replacing
from cuefuse.storage.overwriting import check_outputs

_MOST_COLUMNS, _MOST_PIXELS = 4, 800


@dataclass(frozen=True)
class Attribution:
    """One cue's attribution to a class."""

    name: str
    #: (height, width); above 0 speaks for the class.
    map: np.ndarray = field(repr=False)
    #: Whether the map sums to `total`. If not, it shows how occluding each place lowers the score.
    exact: bool
    #: The cue's part of the score, or None if the classifier is not a sum over cues.
    total: float | None
    #: False for a network's class token, whose map is all zeros.
    has_place: bool = True


@dataclass(frozen=True)
class Explanation:
    """Where `bias` is not None, it and the cues' totals sum to `score`. Notebooks draw it."""

    #: The image at the model's working size.
    rgb: np.ndarray = field(repr=False)
    label: str
    probability: float
    score: float
    bias: float | None
    cues: list[Attribution]
    #: Whether `predict` answers "unknown" instead.
    is_unknown: bool = False
    #: A one-class model's answer. Its map shows where the image is unusual, whatever that is.
    answer: str | None = None

    @property
    def anomaly_score(self) -> float:
        return abs(sum(cue.total or 0 for cue in self.cues))

    @property
    def title(self) -> str:
        if self.answer:
            answer = "unknown" if self.is_unknown else self.answer
            return f"{answer}: anomaly score {self.anomaly_score:.2f}, where the threshold is 1"
        title = f"{self.label}: probability {self.probability:.2f}, score {self.score:+.3f}"
        return f"unknown; if forced, {title}" if self.is_unknown else title

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the image and each cue's map as a PNG. Only an earlier such picture is replaced."""
        check_outputs([Path(path)], is_drawing, "Name another file.")
        with replacing(Path(path)) as partial:
            partial.write_bytes(self._repr_png_())

    def _repr_png_(self) -> bytes:
        import matplotlib.style

        # Neither the user's style nor ours may leak into the other's figures.
        with matplotlib.style.context(["default", STYLE]):
            return _drawn(self)


def _drawn(explanation: Explanation) -> bytes:
    """Return a PNG of the image and each cue's map. Maps of one kind share a scale."""
    from matplotlib.figure import Figure

    # A panel is only some hundred pixels wide.
    every = math.ceil(max(explanation.rgb.shape) / _MOST_PIXELS)
    rgb = np.asarray(Image.fromarray(explanation.rgb).reduce(every))
    placed = (cue for cue in explanation.cues if cue.has_place)
    cues = [replace(cue, map=cue.map[::every, ::every]) for cue in placed]
    rows = math.ceil((len(cues) + 1) / _MOST_COLUMNS)
    columns = math.ceil((len(cues) + 1) / rows)
    height = float(np.clip(2.8 * rgb.shape[0] / rgb.shape[1], 1, 4)) + 0.5
    figure = Figure((max(6, 2.8 * columns), rows * height + 0.7), layout="constrained")
    photo, *panels = (figure.add_subplot(rows, columns, n + 1) for n in range(len(cues) + 1))
    photo.imshow(rgb)
    for axes, cue in zip(panels, cues, strict=True):
        top = max(np.abs(other.map).max() for other in cues if other.exact == cue.exact) or 1
        # Below the threshold, even the most unusual patch stays pale.
        top /= min(1, explanation.anomaly_score or 1) if explanation.answer else 1
        axes.imshow(rgb.mean(axis=2), cmap="gray", vmin=-150, vmax=255)
        opacity = 0.85 * np.sqrt(np.abs(cue.map) / top)
        axes.imshow(cue.map, cmap="bwr", vmin=-top, vmax=top, alpha=opacity)
        total = "" if cue.total is None else f": {cue.total:+.2f}"
        axes.set_title(cue.name + total + ("" if cue.exact else "\n(approximate map)"))
    for axes in (photo, *panels):
        axes.set_axis_off()
    figure.suptitle(explanation.title, fontsize=12)
    caption = f"Red speaks for the class, blue against. Score {explanation.score:+.2f}"
    if explanation.bias is not None:
        caption += f", the sum of the cues and a bias of {explanation.bias:+.2f}"
    placeless = (f"{c.name} {c.total:+.2f}" for c in explanation.cues if not c.has_place)
    lines = [caption, *(f"Without a place: {part}" for part in placeless)]
    lines = ["Red marks what is unlike the good images"] if explanation.answer else lines
    figure.supxlabel(".\n".join(lines) + ".", fontsize=9)
    return rendered(figure, "png")


def is_drawing(path: Path) -> bool:
    """Whether a file is empty, or has the form of our drawings, and no other tag."""
    with suppress(OSError), Image.open(path, formats=["PNG"]) as image:
        is_plain = image.mode == "RGBA" and image.info.keys() == {"dpi"}
        return is_plain and round(image.info["dpi"][0]) == DPI
    return not path.stat().st_size
