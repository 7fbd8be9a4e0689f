"""The errors and warnings that users are meant to read."""

import difflib
import warnings
from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """A mistake in the images, labels, settings or files given; shown without a traceback."""


class UnavailableError(InputError):
    """The settings are right, but a package or a download that they need cannot be had."""


def warn_unconverged(solver: str, cap: str, remedy: str) -> None:
    # scikit-learn's class is the one that users filter, but takes seconds to import.
    from sklearn.exceptions import ConvergenceWarning

    message = f"{solver} stopped at its cap of {cap} before it converged. {remedy}"
    warnings.warn(message, ConvergenceWarning, stacklevel=2)


def listing(items: Sequence[object], most: int = 50) -> str:
    """Set items one to an indented line, for the end of a message."""
    lines = [f"\n  {item}" for item in items[:most]]
    if len(items) > most:
        lines.append(f"\n  and {len(items) - most} more")
    return "".join(lines)


def unknown(what: str, name: object, allowed: Iterable[str]) -> InputError:
    """Refuse a name, suggesting the nearest one and listing all that are allowed."""
    names = sorted(allowed)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return InputError(f"Unknown {what} '{name}'.{hint} Allowed: {', '.join(names) or 'none'}.")
