"""The boxes that VOC's annotations draw around objects."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from cuefuse.errors import InputError

ANNOTATED = ("voc2007", "voc2009")


class Object(NamedTuple):
    image: str
    label: str
    #: Sides as fractions of the image's width and height.
    left: float
    top: float
    right: float
    bottom: float
    difficult: bool


def read_objects(photos: Mapping[str, str]) -> list[Object]:
    """Read `Annotations/NAME.xml` for each `JPEGImages/NAME.jpg`, given by the image's id."""
    found: list[Object] = []
    for image, photo in sorted(photos.items()):
        file = Path(photo).parents[1] / "Annotations" / f"{Path(photo).stem}.xml"
        try:
            found += _objects(image, ElementTree.parse(file).getroot())
        except (OSError, ElementTree.ParseError, ValueError, ZeroDivisionError) as error:
            raise InputError(f"`locations` needs VOC's boxes, from {file}: {error}") from error
    return found


def _objects(image: str, root: ElementTree.Element) -> Iterator[Object]:
    width, height = (float(root.findtext(f"size/{side}", "")) for side in ("width", "height"))
    for entry in root.findall("object"):
        names = ("xmin", "ymin", "xmax", "ymax")
        left, top, right, bottom = (float(entry.findtext(f"bndbox/{n}", "")) for n in names)
        # VOC counts pixels from 1, and includes the last.
        sides = (left - 1) / width, (top - 1) / height, right / width, bottom / height
        is_difficult = entry.findtext("difficult", "0").strip() == "1"
        yield Object(image, entry.findtext("name", "").strip().lower(), *sides, is_difficult)
