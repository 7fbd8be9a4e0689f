"""`label.html`: a page on which to label images by keyboard, and save a table for `train`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from cuefuse.errors import InputError
from cuefuse.hashing import digest
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize, load_image
from cuefuse.reporting.pictures import jpeg
from cuefuse.reporting.templates import render
from cuefuse.storage.files import check_writable, write_text

_MARK = b'<meta name="generator" content="cuefuse suggest">'
_SIZE = WorkingSize(480, enlarge=False)


def page_path(folder: Path) -> Path:
    """Return where the page goes, unless a file that is not such a page lies there."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out names a folder, and {folder} is a file.")
    check_writable(folder, "Give --out another folder.")
    page = folder / "label.html"
    if os.path.lexists(page) and not (page.is_file() and _MARK in page.read_bytes()[:200]):
        raise InputError(f"--out would replace {page}, which suggest did not write.")
    return page


def write_page(
    page: Path,
    pool: Path,
    suggestions: Mapping[str, str],
    pixels: PixelRule,
    classes: Sequence[str],
    earlier: Mapping[str, str],
) -> None:
    """Labels are by absolute path, so that the table can be saved anywhere."""
    images = [(p, label, jpeg(load_image(p, _SIZE, pixels))) for p, label in suggestions.items()]
    values = {"images": images, "classes": list(classes), "earlier": list(earlier.items())}
    write_text(page, render("label.html.jinja", "label.js", key=digest(str(pool)), **values))
