import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse import Model
from cuefuse.errors import InputError
from cuefuse.model.operating_point import operating_point
from tests.model.test_file import STORED
from tests.running import cuefuse


def point(members, others, groups=None, **rate):
    odds, marks = np.append(members, others), np.repeat([1, -1], [len(members), len(others)])
    groups = np.arange(len(odds)) if groups is None else groups
    return operating_point(odds, marks, groups, "x", **rate)


@given(st.integers(20, 200), st.floats(0.05, 0.9), st.floats(0, 8), st.sampled_from([1, 9]))
def test_the_threshold_keeps_the_rate_and_gives_up_nothing(count, rate, shift, decimals):
    others, members = (
        np.random.default_rng(count).normal([[0], [shift]], 1, (2, count)).round(decimals)
    )
    values = np.unique([*others, *members])

    def errors(threshold):
        return (others > threshold).sum(), (members <= threshold).sum()

    tried = [errors(each) for each in (-np.inf, *values)]
    for side, asked in enumerate([{"false_alarms": rate}, {"recall": 1 - rate}]):
        kept = [each for each in tried if (each[side] + 1) / (count + 1) <= rate + 1e-9]
        best = min(kept, key=lambda each: (each[1 - side], each[side]))
        assert errors(point(members, others, **asked)) == best


def test_where_the_classes_separate_it_lies_midway():
    members, others = np.arange(30) + 10.0, -np.arange(30.0)
    assert point(members, others, recall=0.9) == point(members, others, false_alarms=0.2) == 5


def test_new_images_meet_the_rate_on_average(random):
    draws = random.normal(size=(2000, 2, 100))
    alarms = [d[0, 0] > point(d[1, 1:] + 1, d[0, 1:], false_alarms=0.1) for d in draws]
    found = [d[0, 0] > point(d[0, 1:], d[1, 1:] - 1, recall=0.9) for d in draws]
    assert (np.mean(alarms), np.mean(found)) == pytest.approx((0.1, 0.9), abs=0.02)


def test_a_rate_that_the_images_cannot_support_is_refused_with_their_number():
    with pytest.raises(InputError, match=r"at least 99 distinct .* outside .* has 98\."):
        point([0.0], np.arange(98), false_alarms=0.01)
    with pytest.raises(InputError, match=r"at least 9 distinct .* has 50 in 5 groups, .* as 5"):
        point(np.arange(50) // 10, [0.0], np.arange(51) // 10, recall=0.9)


def test_groups_whose_scores_differ_count_for_more_than_one_image(random):
    others, groups = random.normal(size=257), np.arange(258) * 30 // 258
    assert point([9.0], others, groups, false_alarms=0.01) == (others.max() + 9) / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recall": 0.5}, "needs the class to find"),
        ({"find": "red_disc"}, "either a rate"),
        ({"find": "red_disc", "false_alarms": 0}, "between 0 and 1"),
        ({"find": "red", "recall": 0.5}, "Unknown class 'red'"),
    ],
)
def test_mistakes_are_named(finished, options, message):
    with pytest.raises(ValueError, match=message):
        Model.load(finished / "results/small/model.cuefuse").predict([], **options)


def test_an_earlier_model_has_no_scores_to_go_by():
    model = Model.load(STORED / "format1-svm.cuefuse")
    with pytest.raises(ValueError, match="Train it again"):
        model.predict([], find=model.classes[0], recall=0.5)


def test_the_command_and_python_answer_the_class_where_it_passes(finished, drawn):
    model, files = (
        Model.load(file := finished / "results/small/model.cuefuse"),
        sorted(drawn.glob("*/*")),
    )
    strict, loose = (model.predict(files, 0, find="red_disc", false_alarms=r) for r in (0.03, 0.5))
    assert 0 < (strict == "red_disc").sum() < (loose == "red_disc").sum()
    chances = model.predict_proba(files)[:, model.classes.index("red_disc")]
    assert chances[loose == "red_disc"].min() > chances[loose != "red_disc"].max()
    done = cuefuse(
        "predict", file, *files, "--find", "red_disc", "--false-alarms", 0.5, "--unknown", 0
    )
    assert [line.split(",")[1] for line in done.stdout.splitlines()[1:]] == loose.tolist()
    assert "Among held-out training images" in done.stderr
