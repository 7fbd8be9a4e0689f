import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def release(tmp_path):
    """What record.py recorded with the first release. Add archives; never replace one."""
    with zipfile.ZipFile(Path(__file__).with_name("stored") / "format1.zip") as archive:
        archive.extractall(tmp_path / "release")
    return tmp_path / "release"
