"""Pages that are one file, open offline, and run no script but their own."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2


def render(template: str, script: str, **values: Any) -> str:
    """Fill a template of this folder. It gets the script's text, and the hash that lets it run."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cuefuse.reporting", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    text = "".join(Path(__file__).with_name(n).read_text("utf-8") for n in ("saving.js", script))
    script_hash = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return environment.get_template(template).render(**values, script=text, script_hash=script_hash)
