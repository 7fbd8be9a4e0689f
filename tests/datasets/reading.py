"""Reading a user's images as a run does."""

import json
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from cuefuse.config.merge import load_settings
from cuefuse.config.sources import list_dataset
from cuefuse.datasets.inspection import FACTS, Inspected


@cache
def _settings(config):
    return load_settings(json.loads(config))


def read_images(path, scratch=None, **settings):
    settings = _settings(json.dumps({"images": str(path), **settings}))
    return list_dataset("own", settings, scratch or Path(tempfile.gettempdir()))


def read_table(file, **table):
    return read_images(file, file.parent / "_cache", table=table)


def labelled(found):
    """Return each path's class, or its classes joined by a plus."""
    names = ([found.classes[i] for i in row.nonzero()[0]] for row in found.labels.positive)
    return dict(zip(found.paths, map("+".join, names), strict=True))


def inspected(contents):
    """Stand in for opened images, with these hashes."""
    facts = np.zeros(len(contents), FACTS)
    facts["content"] = contents
    return Inspected(facts)
