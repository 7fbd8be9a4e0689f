import zipfile
from pathlib import Path

import pytest


@pytest.fixture(params=[1, 2, 3, 4], ids="format{}".format)
def release(request, tmp_path):
    """What record.py recorded in each older format. Add archives; never replace one."""
    with zipfile.ZipFile(
        Path(__file__).with_name("stored") / f"format{request.param}.zip"
    ) as archive:
        archive.extractall(tmp_path / "release")
    return tmp_path / "release"
