"""Where the workflow and the shipped configs are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
#: Holds `config/` and `workflow/`: the package when installed from a wheel, else the checkout.
HOME = _PACKAGE if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]
PRESETS = ("auto", "best", "fast", "accurate", "texture", "pretrained", "deep")
#: Through this, the command that the user typed reaches the record of the run.
COMMAND_VARIABLE = "CUEFUSE_COMMAND"
