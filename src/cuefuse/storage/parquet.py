"""Tables as Parquet files, without the cost of importing pandas."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.storage.files import FORMAT_VERSION, check_version, naming_damage, replacing

_ATTRS = b"PANDAS_ATTRS"


def write_parquet(path: Path, columns: Mapping[str, Any], attrs: Mapping[str, Any]) -> None:
    """Write a table. pandas reads `attrs` back as the frame's own."""
    import pyarrow as pa
    from pyarrow import parquet

    metadata = {_ATTRS: json.dumps({"format": FORMAT_VERSION, **attrs})}
    with replacing(path) as partial, partial.open("wb") as file:
        parquet.write_table(pa.table(columns, metadata=metadata), file, write_page_checksum=True)


def arrow_column(values: Sequence[str] | np.ndarray) -> Any:
    """Wrap ASCII texts, or a matrix's rows of floats. pyarrow's own conversion imports pandas."""
    import pyarrow as pa

    if isinstance(values, np.ndarray):
        kind, lengths = pa.list_(pa.float64()), np.full(len(values), values.shape[1])
        flat = pa.py_buffer(np.ascontiguousarray(values, float))
        data, children = [], [pa.Array.from_buffers(pa.float64(), values.size, [None, flat])]
    else:
        kind, lengths = pa.string(), np.array(list(map(len, values)))
        data, children = [pa.py_buffer("".join(values).encode("ascii"))], []
    offsets = pa.py_buffer(np.append(0, lengths.cumsum()).astype(np.int32))
    return pa.Array.from_buffers(kind, len(values), [None, offsets, *data], children=children)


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
