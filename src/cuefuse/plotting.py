"""How figures are styled and written."""

import io
import warnings
from typing import Any

DPI = 110
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    # Users' dollar signs are not mathematics.
    "text.parse_math": False,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
}


def rendered(figure: Any, kind: str) -> bytes:
    """Return PNG or PDF without a date or version, so that equal figures are equal files."""
    buffer = io.BytesIO()
    unsaid = ("Software",) if kind == "png" else ("Creator", "Producer", "CreationDate")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=kind, dpi=DPI, metadata=dict.fromkeys(unsaid))
    return buffer.getvalue()
