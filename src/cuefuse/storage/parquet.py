"""Tables as Parquet files, without the cost of importing pandas."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.storage.files import FORMAT_VERSION, check_version, naming_damage, replacing

_ATTRS = b"PANDAS_ATTRS"


def write_parquet(path: Path, parts: Iterable[Mapping[str, Any]], attrs: Mapping[str, Any]) -> None:
    """Write a table from its columns, some rows at a time. pandas reads `attrs` as the frame's."""
    import pyarrow as pa
    from pyarrow import parquet

    metadata = {_ATTRS: json.dumps({"format": FORMAT_VERSION, **attrs})}
    tables = (pa.table({name: _arrow(cells) for name, cells in part.items()}) for part in parts)
    first = next(tables).replace_schema_metadata(metadata)
    with (
        replacing(path) as partial,
        partial.open("wb") as file,
        parquet.ParquetWriter(file, first.schema, write_page_checksum=True) as writer,
    ):
        for table in itertools.chain([first], tables):
            columns = [
                pa.nulls(len(column), field.type) if column.type == pa.null() else column
                for column, field in zip(table.columns, first.schema, strict=True)
            ]
            writer.write_table(pa.Table.from_arrays(columns, schema=first.schema))


def _arrow(cells: Any) -> Any:
    """Wrap texts, numbers or lists of them. pyarrow's own conversion would import pandas."""
    import pyarrow as pa

    if len(cells) and cells[0] is None:
        return pa.nulls(len(cells))
    if len(cells) and isinstance(cells[0], str):
        encoded = [cell.encode() for cell in cells]
        buffers = [None, _offsets(encoded), pa.py_buffer(b"".join(encoded))]
        return pa.Array.from_buffers(pa.string(), len(cells), buffers)
    if len(cells) and isinstance(cells[0], list | np.ndarray):
        flat = cells.ravel() if isinstance(cells, np.ndarray) else [v for row in cells for v in row]
        items, buffers = _arrow(flat), [None, _offsets(cells)]
        return pa.Array.from_buffers(pa.list_(items.type), len(cells), buffers, children=[items])
    numbers = np.ascontiguousarray(cells, None if len(cells) else int)
    if numbers.dtype == bool:
        return pa.array(numbers)
    kind = pa.from_numpy_dtype(numbers.dtype)
    return pa.Array.from_buffers(kind, len(cells), [None, pa.py_buffer(numbers)])


def _offsets(cells: Any) -> Any:
    import pyarrow as pa

    return pa.py_buffer(np.cumsum([0, *map(len, cells)], dtype=np.int32))


def read_parquet(
    path: Path, names: Sequence[str] | None = None
) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """Return a table's columns and its attributes."""
    from pyarrow import parquet

    with path.open("rb") as file, naming_damage(path, OSError):
        # In this thread alone. One of Arrow's that frees Python's bytes as the job exits aborts it.
        reader = parquet.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
        table = reader.read(names, use_threads=False)
        attrs = json.loads(table.schema.metadata[_ATTRS])
    check_version(path, attrs.pop("format"))
    return table.to_pydict(), attrs
