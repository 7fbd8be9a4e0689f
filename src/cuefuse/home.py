"""Where the workflow, the shipped configs and the user's cache are, and how many cores."""

import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent
#: Holds `config/` and `workflow/`: the package when installed from a wheel, else the checkout.
HOME = _PACKAGE if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]
PRESETS = ("auto", "best", "detail", "fast", "accurate", "texture", "pretrained", "deep")
#: Through this, the command that the user typed reaches the record of the run.
COMMAND_VARIABLE = "CUEFUSE_COMMAND"


def user_cache() -> Path:
    """Holds what serves several work folders. Anything in it may be deleted."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    return Path(os.environ.get("CUEFUSE_CACHE") or shared / "cuefuse")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
