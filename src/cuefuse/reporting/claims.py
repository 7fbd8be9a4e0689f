"""`claims.md`: each of a paper's claims with its verdict, and a count of its scores reproduced."""

from collections.abc import Iterable, Iterator

from cuefuse.datasets.published import drawn_splits_note, title_of
from cuefuse.reporting.frames import to_markdown
from cuefuse.results.claims import Judgement, judgements, printed_scores
from cuefuse.results.run import Run
from cuefuse.text import for_markdown

_NEAR = 3.0
_FORMS = {"score": ("{:+.1f}", ""), "speed": ("{:.0f}", " times"), "zeros": ("{:.1f}", "%")}
_METHOD = """\
A claim holds if the whole interval reaches what it needs, fails if none of it does, and is
otherwise unclear. Leads are in points, paired on the same splits, with a 95% interval for
the luck of the images. Speeds and fractions of weights have their range over the splits."""
_COUNTING = """\
A score counts each time that a table prints it. An adapted row uses something that the paper
does not mention, which its table names."""


def claims_page(run: Run) -> str:
    lines = [f"# {for_markdown(run.settings.name)}: claims and scores", "", _METHOD]
    judged = list(judgements(run))
    lines += filter(None, [drawn_splits_note(run.datasets)])
    for title, is_ours in (
        ("The paper's claims", False),
        ("Other interpretations, and ours", True),
    ):
        if chosen := list(_rows(each for each in judged if each.claim.ours == is_ours)):
            heading = ["Claim", "Data set", "Verdict", "Needs", "Measured", "Interval"]
            lines += ["", f"## {title}", "", to_markdown(heading, chosen, 3)]
    return "\n".join([*lines, *_tally(run), ""])


def _rows(judged: Iterable[Judgement]) -> Iterator[list[str]]:
    last = None
    for claim, dataset, verdict, measured in judged:
        form, unit = _FORMS[claim.measure]
        cells = ["" if claim is last else claim.text, title_of(dataset), verdict]
        value, low, high = map(form.format, measured) if measured else ("", "", "")
        figures = [value + unit, f"{low} to {high}"] if measured else ["", ""]
        yield [*cells, form.format(claim.by) + unit, *figures]
        last = claim


def _tally(run: Run) -> list[str]:
    if (printed := printed_scores(run)) is None or printed.empty:
        return []
    # To the one decimal that the tables show.
    gap, is_whole = printed["difference"].round(1), printed["class"] == ""
    marked = {
        "Printed": printed["paper"].notna(),
        "Measured comparably": gap.notna(),
        f"Within {_NEAR:g} points": gap.abs() <= _NEAR,
        f"No more than {_NEAR:g} points below": gap >= -_NEAR,
    }
    columns = {
        "Of a data set": is_whole,
        "Of one class": ~is_whole,
        "Of either, without adapted rows": printed["adapted"] == "",
    }
    counts = [
        [name, *(str((is_counted & among).sum()) for among in columns.values())]
        for name, is_counted in marked.items()
    ]
    lines = ["", "## The printed scores", "", _COUNTING, ""]
    lines.append(to_markdown(["Scores", *columns], counts, 1))
    short = [
        [row["table"], title_of(row["dataset"]), row["label"], f"{row['difference']:+.1f}"]
        for row in printed[is_whole & (gap < -_NEAR)].to_dict("records")
    ]
    if short:
        lines += ["", f"More than {_NEAR:g} points below the paper:", ""]
        lines.append(to_markdown(["Table", "Data set", "Method", "Difference"], short, 3))
    return lines
