"""JSON, JSON Lines, XML and Parquet as sheets, with the images that Parquet may hold."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from cuefuse.datasets import annotations
from cuefuse.datasets.annotations import Record
from cuefuse.datasets.columns import path_heading
from cuefuse.datasets.label_cells import names_in
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.datasets.sheets import MAX_MEGABYTES, Sheet, read_bytes, require_file
from cuefuse.errors import InputError
from cuefuse.storage.files import replacing

RECORD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet", ".xml")
MAX_CELLS = 50_000_000
# How many times its file's size the images of a Parquet file may be, beyond a table's limit.
_MOST_EXPANSION = 20


class EmbeddedImages:
    """Writes the images that tables hold to one folder, each under its own name if that is free."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._uses = folder, Counter[str]()

    def write(self, content: bytes, path: object) -> str:
        name = PurePosixPath(str(path or "image").replace("\\", "/")).name
        name = re.sub(r"^\.|[^\w.+ -]", "_", name[-60:]).strip() or "image"
        self._uses[name.casefold()] += 1
        if (count := self._uses[name.casefold()]) > 1:
            name = f"{Path(name).stem} ({count}){Path(name).suffix}"
        if not (self.folder / name).exists():
            with replacing(self.folder / name) as partial:
                partial.write_bytes(content)
        return name


def record_sheet(
    file: Path, settings: LabelTableSettings, embedded: EmbeddedImages | None
) -> Sheet:
    import pyarrow as pa

    faults = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError
    try:
        if file.suffix.lower() == ".parquet":
            return _parquet(file, embedded)
        if file.suffix.lower() == ".xml":
            return _of_export(file, annotations.cvat(file, read_bytes(file), settings))
        return _json(file, settings)
    except InputError:
        raise
    except (*faults, OSError, SyntaxError, pa.ArrowException) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else cause
        raise InputError(f"{file} cannot be read as a table of labels: {cause}.") from error


def _json(file: Path, settings: LabelTableSettings) -> Sheet:
    content = read_bytes(file)
    # Numbers stay as they were written.
    options: Record = {"parse_float": str, "parse_int": str}
    if file.suffix.lower() != ".json":
        lines = [(n, line) for n, line in enumerate(content.splitlines(), 1) if line.strip()]
        return _sheet(file, [_line(*numbered, options) for numbered in lines])
    records = json.loads(content, **options)
    if isinstance(records, dict):
        return _of_export(file, annotations.coco(file, records, settings))
    if all("data" in record for record in records):
        return _of_export(file, annotations.label_studio(file, records, settings))
    return _sheet(file, records)


def _of_export(file: Path, export: annotations.Export) -> Sheet:
    return _sheet(file, export.records)._replace(
        layout=export.layout,
        multilabel=export.multilabel,
        marks_unlabelled=True,
        headings={"label": export.label},
    )


def _line(number: int, line: bytes, options: Record) -> Record:
    try:
        return json.loads(line, **options)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {number} is no JSON ({error.msg})") from error


def _sheet(file: Path, records: list[Record]) -> Sheet:
    headings = list(dict.fromkeys(name for record in records for name in record.keys()))  # noqa: SIM118
    _check_size(file, len(records) * len(headings))
    rows = [[_cell(record.get(name)) for name in headings] for record in records]
    return Sheet([list(map(str, headings)), *rows], first_row=0)


def _check_size(file: Path, n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise InputError(f"{file} has more than the limit of {MAX_CELLS:,} cells.")


def _cell(value: Any) -> str:
    if isinstance(value, dict) and "path" in value:
        value = value["path"]
    if isinstance(value, list | dict):
        return json.dumps(names_in(value), ensure_ascii=False)
    return "" if value is None or value != value else str(value)


def _parquet(file: Path, embedded: EmbeddedImages | None) -> Sheet:
    from pyarrow import parquet

    require_file(file)
    with file.open("rb") as stream:
        reader = parquet.ParquetFile(stream, pre_buffer=False)
        _check_size(file, reader.metadata.num_rows * reader.metadata.num_columns)
        about = json.loads((reader.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = about.get("info", {}).get("features", {})
        names = {k: n for k, f in features.items() if (n := _class_names(f))}
        batches = reader.iter_batches(16, use_threads=False)
        records, holders = [], dict[str, None]()
        for record in _within_limits(file, (r for batch in batches for r in batch.to_pylist())):
            for key, value in record.items():
                if key in names:
                    record[key] = _named(value, names[key])
                elif content := _content(value):
                    if not embedded:
                        raise InputError(f"{file} holds images, where their paths are needed.")
                    path = value.get("path") if isinstance(value, dict) else None
                    path = path or record.get("filename") or record.get("file_name")
                    record[key], holders[key] = embedded.write(content, path), None
            records.append(record)
    sheet = _sheet(file, records)._replace(marks_unlabelled=bool(names))
    if not (embedded and holders):
        return sheet
    headings = {"path": path_heading(list(holders), LabelTableSettings()) or next(iter(holders))}
    return sheet._replace(root=embedded.folder, layout="a table with its images", headings=headings)


def _class_names(feature: Any) -> list[str] | None:
    """Hugging Face stores classes as numbers, and their names in the file's metadata."""
    feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
    return feature.get("names")


def _named(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    return None if value is None or value < 0 else names[value]


def _content(value: Any) -> bytes | None:
    content = value.get("bytes") if isinstance(value, dict) else value
    return content if isinstance(content, bytes) else None


def _within_limits(file: Path, records: Iterable[Record]) -> Iterator[Record]:
    """Parquet stores a repeated value once, so a small file can unpack to any size."""
    text, images, limit = 0, -_MOST_EXPANSION * file.stat().st_size, MAX_MEGABYTES * 1e6
    for record in records:
        images += sum(len(_content(value) or b"") for value in record.values())
        text += sum(len(_cell(value)) for value in record.values() if not _content(value))
        if max(text, images) > limit:
            raise InputError(f"{file} unpacks to more than the limit of {MAX_MEGABYTES} MB.")
        yield record
