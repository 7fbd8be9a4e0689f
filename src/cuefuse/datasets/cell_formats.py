"""A workbook's cell as its number format shows it."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

_LITERAL = r"""(?:"[^"]*"|\\.|_.|[-+$€£/():' ])*"""
_FORM = re.compile(
    rf"(?P<before>{_LITERAL})(?:(?P<plain>General|@)|(?P<commas>#,##)?#*(?P<digits>0+)"
    rf"(?:\.(?P<decimals>0+))?(?P<percent>%)?)(?P<after>{_LITERAL})(?P<others>;.*)?",
    re.IGNORECASE,
)
_ISO_DATES = re.compile(r"yyyy-mm-dd( h?h:mm:ss)?", re.IGNORECASE)


class Unclear(str):
    """The value of a cell whose format we do not follow, and which may be shown otherwise."""


def as_shown(cell: Any) -> str:
    value, pattern = cell.value, cell.number_format
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        text = value.isoformat(" ").removesuffix(" 00:00:00")
        return text if _ISO_DATES.fullmatch(pattern.replace("\\", "")) else Unclear(text)
    if cell.data_type == "e":
        return ""
    form = _FORM.fullmatch(pattern)
    if isinstance(value, str):
        return _framed(value, form) if form and form["plain"] == "@" else value
    # Further sections are for negative numbers, and then for zero.
    if not (form and isinstance(value, int | float)) or (form["others"] and value <= 0):
        return Unclear(value)
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    return _framed(text if form["plain"] else _rounded(Decimal(text), form), form)


def _rounded(number: Decimal, form: re.Match[str]) -> str:
    n_decimals = len(form["decimals"] or "")
    number *= 100 if form["percent"] else 1
    number = number.quantize(Decimal(10) ** -n_decimals, context=Context(999, ROUND_HALF_UP))
    width = len(form["digits"]) + n_decimals + bool(n_decimals) + (number < 0)
    return format(number, f"0{width}{',' if form['commas'] else ''}f") + (form["percent"] or "")


def _framed(text: str, form: re.Match[str]) -> str:
    before, after = (
        re.sub(r'"([^"]*)"|\\(.)|_.', r"\1\2", form[side]) for side in ("before", "after")
    )
    return before + text + after
