"""A CSV, TSV or xlsx file as rows of the texts that its user sees."""

import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from cuefuse.datasets.cell_formats import as_shown
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.errors import InputError, unknown
from cuefuse.images.formats import SUFFIXES

MAX_MEGABYTES = 200
_ROWS_OF_A_SHEET = 1 << 20
_ARCHIVES = {".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar"}


class Sheet(NamedTuple):
    """One way of reading a file: a workbook's sheet, or text under one separator."""

    rows: Iterable[list[str]]
    note: str = ""
    separator: str | None = None
    layout: str = "a label table"
    #: The first row's number. Records count from 1, so their headings are row 0.
    first_row: int = 1
    #: What the format itself says: that a photo has other than one label; that an empty cell is a
    #: photo yet to be labelled; and where the images that it holds were unpacked.
    multilabel: bool = False
    marks_unlabelled: bool = False
    root: Path | None = None
    #: The headings of the `path` or the `label`, where the format leaves no doubt.
    headings: Mapping[str, str] = MappingProxyType({})


def require_file(file: Path) -> None:
    if not file.is_file():
        raise InputError(f"{file} is not an ordinary file.")


def read_bytes(file: Path, max_megabytes: int | None = None) -> bytes:
    require_file(file)
    if file.suffix.lower() in _ARCHIVES:
        raise InputError(f"{file} is an archive; unpack it, and give the folder or the table.")
    if file.stat().st_size > (limit := max_megabytes or MAX_MEGABYTES) * 1e6:
        raise InputError(f"{file} is larger than the limit of {limit} MB for such a file.")
    return file.read_bytes()


def read_text(file: Path, max_megabytes: int | None = None) -> str:
    return _decoded(file, read_bytes(file, max_megabytes), None)[0]


def sheets(file: Path, settings: LabelTableSettings) -> Iterator[Sheet]:
    content, suffix = read_bytes(file), file.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{file}: save the table as xlsx or CSV.")
    if suffix in SUFFIXES:
        raise InputError(f"{file} is one image. Give class folders or a label table.")
    if suffix in (".xlsx", ".xlsm"):
        yield from _workbook(file, content, settings.sheet)
        return
    if content.startswith(b"PK\3\4"):
        raise InputError(f"{file} is an archive; unpack it, or if it is a workbook, name it .xlsx.")
    text, note = _decoded(file, content, settings.encoding)
    for separator in ",;\t| ":
        lines = io.StringIO(text, newline=None)
        yield Sheet(_text_rows(file, lines, separator), note, separator)


def _decoded(file: Path, content: bytes, encoding: str | None) -> tuple[str, str]:
    import ftfy

    try:
        text, used = (content.decode(encoding), "") if encoding else ftfy.guess_bytes(content)
    except (ValueError, LookupError) as error:
        raise InputError(f"{file} is not text ({error}). Check table.encoding.") from error
    name = used.removeprefix("sloppy-")
    note = f"{file.name} is not UTF-8, and was read as {name}; table.encoding names another."
    return text.lstrip("\ufeff"), "" if encoding or used.startswith("utf-8") else note


def _text_rows(file: Path, lines: io.StringIO, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    row = 1
    try:
        for cells in reader:
            yield cells
            row += 1
    except csv.Error as error:
        raise InputError(f"{file}, row {row}: {error}. Is a quote missing?") from error


def _workbook(file: Path, content: bytes, wanted: str | None) -> list[Sheet]:
    import openpyxl

    # A damaged workbook can raise anything, from the archive, the XML or openpyxl.
    try:
        if (
            sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(content)).infolist())
            > MAX_MEGABYTES * 1e6
        ):
            raise InputError(f"{file} unpacks to more than the limit of {MAX_MEGABYTES} MB.")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        shown.sort(key=lambda sheet: sheet is not book.active)
    except InputError:
        raise
    except Exception as error:
        raise _damaged(file, error) from error
    if wanted:
        named = [s for s in book.worksheets if s.title.casefold() == wanted.casefold()]
        if not (shown := named):
            raise InputError(f"table.sheet: {unknown('sheet', wanted, book.sheetnames)}")
    note = "Only the sheet '{}' was read; table.sheet names another." if shown[1:] else ""
    return [Sheet(_cell_rows(file, sheet), note.format(sheet.title)) for sheet in shown]


def _cell_rows(file: Path, sheet: Any) -> Iterator[list[str]]:
    try:
        # One styled cell far away would make every row as wide and as many.
        sheet.reset_dimensions()
        for row in itertools.islice(sheet.rows, _ROWS_OF_A_SHEET):
            yield ["" if cell.value is None else as_shown(cell) for cell in row]
    except Exception as error:
        raise _damaged(file, error) from error


def _damaged(file: Path, error: Exception) -> InputError:
    return InputError(f"{file} cannot be read as a workbook: {' '.join(str(error).split())}.")
