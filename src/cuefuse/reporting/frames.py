"""Data frames as CSV and Parquet files."""

from pathlib import Path

import pandas as pd

from cuefuse.storage.files import FORMAT_VERSION, replacing
from cuefuse.text import for_spreadsheet


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as partial:
        frame.map(for_spreadsheet).to_csv(partial, index=False, errors="backslashreplace")


def write_parquet(path: Path, frame: pd.DataFrame) -> None:
    frame.attrs["format"] = FORMAT_VERSION
    with replacing(path) as partial:
        frame.to_parquet(partial, index=False)
