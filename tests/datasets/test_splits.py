from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse.config.merge import load_settings
from cuefuse.datasets.listing import TEST, TRAIN, Listing
from cuefuse.datasets.manifest import Manifest
from cuefuse.datasets.splits import make_splits
from cuefuse.errors import InputError
from tests.datasets.reading import inspected


def splits(classes, groups=None, **config):
    paths = [f"{name}/{index}.jpg" for index, name in enumerate(classes)]
    found = Listing.of_names(Path(), paths, [[str(name)] for name in classes])
    groups = np.arange(len(paths)) if groups is None else groups
    facts = inspected(range(len(paths)))
    settings = load_settings(config)
    return make_splits(
        Manifest(found, facts, groups, [], []), settings.split, settings.splits, settings.seed
    )


CLASSES = np.repeat([0, 1], [40, 20])


@pytest.mark.parametrize(
    ("rule", "train", "test"),
    [
        ({}, [28, 14], [12, 6]),
        ({"train": 15}, [15, 15], [25, 5]),
        ({"train": 10, "test": 8}, [10, 10], [8, 8]),
        ({"folds": 5}, [32, 16], [8, 4]),
    ],
)
def test_five_different_stratified_splits(rule, train, test):
    roles = splits(CLASSES, split=rule)
    assert len(np.unique(roles, axis=0)) == 5
    for split in roles:
        assert np.bincount(CLASSES[split == TRAIN]).tolist() == train
        assert np.bincount(CLASSES[split == TEST]).tolist() == test


def test_folds_test_every_image_once():
    assert ((splits(CLASSES, split={"folds": 7}) == TEST).sum(axis=0) == 1).all()


def test_splits_follow_the_seed_and_not_their_number():
    assert (splits(CLASSES, splits=1) == splits(CLASSES)[:1]).all()
    assert (splits(CLASSES, seed=1) != splits(CLASSES)).any()


@given(
    st.lists(st.integers(1, 9), min_size=6, max_size=20),
    st.sampled_from([{}, {"train": 1}, {"train": 0.95}, {"folds": 3}]),
)
def test_groups_stay_whole_and_every_class_trains(sizes, rule):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    for roles in splits(groups % 3, groups, split=rule):
        assert not set(groups[roles == TRAIN]) & set(groups[roles == TEST])
        assert set(groups[roles == TRAIN] % 3) == {0, 1, 2} and (roles == TEST).any()


def test_a_count_that_leaves_nothing_to_test_is_refused():
    with pytest.raises(InputError, match=r"(?s)at least 21.*split\.train.*1: 20"):
        splits(CLASSES, split={"train": 20})
