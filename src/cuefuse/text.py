"""Users' text, made to stay text in spreadsheets, Markdown, LaTeX and terminals."""

import math
import re
from collections.abc import Sequence

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
}
# The accented letters that pdfLaTeX sets without further packages.
_LATIN = set(map(chr, range(0xC0, 0x100))) - set("ÐðÞþ")


def for_spreadsheet(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_number = isinstance(value, str) and re.fullmatch(r"[+-]\d+(\.\d+)?", value)
    if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) and not is_number:
        return f"'{value}"
    return value


def from_spreadsheet(cell: str) -> str:
    """Undo `for_spreadsheet`."""
    return cell[1:] if cell[:1] == "'" and for_spreadsheet(cell[1:]) == cell else cell


def for_terminal(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def for_markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|$&~#]|(?<!\w)_|_(?![^\W_]))", r"\\\1", for_terminal(text))


def for_latex(text: str) -> str:
    """Escape text. A character that pdfLaTeX cannot set is written as its code point."""
    return "".join(
        _LATEX.get(
            char, char if char.isascii() or char in _LATIN else f"{{[}}U+{ord(char):04X}{{]}}"
        )
        for char in for_terminal(text)
    )


def aligned(rows: Sequence[Sequence[str]], n_left: int) -> list[list[str]]:
    """Pad cells to their columns' widths: the first `n_left` to the left, the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        [
            c.ljust(w) if i < n_left else c.rjust(w)
            for i, (c, w) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    ]


def percent(mean: float, deviation: float) -> str:
    """Write percentages. One split has no deviation."""
    return f"{mean:.1f}" if math.isnan(deviation) else f"{mean:.1f} ± {deviation:.1f}"


def file_name(text: str) -> str:
    """Reduce a name to what any file system, shell and scheduler takes."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:60].strip("-_") or "unnamed"


def for_snakemake(name: str) -> str:
    """Replace in a file's name what Snakemake would take for a wildcard or a path variable."""
    return re.sub(r"<([a-z][a-z0-9_]*)>", r"_\1_", re.sub(r"[{}\\\n]", "_", name))
