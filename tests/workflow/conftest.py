import shutil

import pytest

from tests.workflow.running import small_run


@pytest.fixture(scope="session")
def finished(drawn, tmp_path_factory):
    """The folder of a finished small run, which also saved its first split's model."""
    directory = tmp_path_factory.mktemp("finished")
    small_run(directory, drawn, save_model="split1")
    return directory


@pytest.fixture
def again(finished, tmp_path):
    """A copy of that folder, to run in once more."""
    return shutil.copytree(finished, tmp_path / "again")


@pytest.fixture
def images(drawn, tmp_path):
    """A copy of its images, to change."""
    return shutil.copytree(drawn, tmp_path / drawn.name)
