"""Which files under a folder are the photos."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from cuefuse.errors import InputError, listing
from cuefuse.images.formats import SUFFIXES, is_picture

MAX_DEPTH, _MOST_VISITS = 64, 100
_SYSTEM_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_SYSTEM_FOLDERS |= {"lost+found", ".ipynb_checkpoints", ".git", ".snakemake", ".venv"}
# What tells a run's results or work folder. Its figures are no photos.
_MARKS_OF_A_RUN = ("_cache/_runs", "_cache/runs", "results/_cache/_runs", "results/_cache/runs")

#: A path's parts below the root.
Parts = tuple[str, ...]


@dataclass
class PhotoSearch:
    """Finds photos at any depth in order of name, following links but not in circles."""

    exclude: Sequence[str] = ()
    #: Whether to pass over a folder that cannot be read, or lies too deep.
    is_lenient: bool = False
    #: What was passed over: files and folders of no interest, and hidden ones that may be photos.
    other_files: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)
    n_excluded: int = 0
    #: The folders in which photos lie, excluded or not.
    folders: set[Parts] = field(default_factory=set)
    _found: dict[Path, list[Parts]] = field(default_factory=dict)
    _visits: Counter[Path] = field(default_factory=Counter)

    def photos(self, root: Path) -> list[Parts]:
        """Search a folder, once."""
        if root not in self._found:
            self._visits.clear()
            every = list(self._under(root, (), ()))
            selected = [photo for photo in every if not is_excluded("/".join(photo), self.exclude)]
            self.folders |= {photo[:-1] for photo in every}
            self._found[root], self.n_excluded = (
                selected,
                self.n_excluded + len(every) - len(selected),
            )
        return self._found[root]

    def _under(self, folder: Path, parts: Parts, above: tuple[Path, ...]) -> Iterator[Parts]:
        if (real := folder.resolve()) in above:
            return
        self._visits[real] += 1
        try:
            if len(parts) > MAX_DEPTH or self._visits[real] > _MOST_VISITS:
                raise InputError(
                    f"{folder} is past the limit of {MAX_DEPTH} folders in one another, or of "
                    f"{_MOST_VISITS} links to one folder."
                )
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                # The usual case needs no system call of its own.
                is_plain = os.path.splitext(name := entry.name)[1].lower() in SUFFIXES  # noqa: PTH122
                if is_plain and not _is_hidden(name) and entry.is_file(follow_symlinks=False):
                    yield (*parts, name)
                elif is_searched(path := folder / name):
                    yield from self._under(path, (*parts, name), (*above, real))
                elif _is_hidden(name) and name not in _SYSTEM_FOLDERS and name[:2] != "._":
                    self.hidden.append(path)
                elif not _is_hidden(name) and is_picture(path):
                    yield (*parts, name)
                else:
                    self.other_files.append(path)
        except (OSError, InputError):
            if not self.is_lenient:
                raise

    def notes(self) -> list[str]:
        holding = list(filter(_holds_a_picture, self.hidden))
        ignored = [*self.other_files, *sorted(set(self.hidden) - set(holding))]
        # One of each kind, so that many of one do not hide a picture in a format unknown to us.
        examples = {path.suffix.lower() or path.name: path.name for path in ignored[::-1]}
        notes = [exclusion_note(self.n_excluded, self.exclude)]
        if ignored:
            notes.append(
                f"Ignored {len(ignored)} files and folders that are not images, such as "
                f"{', '.join(sorted(examples.values())[:20])}."
            )
        if holding:
            notes.append(f"Left out these hidden images or folders of images:{listing(holding)}")
        return list(filter(None, notes))


def _holds_a_picture(path: Path) -> bool:
    return bool(PhotoSearch(is_lenient=True).photos(path)) if path.is_dir() else is_picture(path)


def _is_hidden(name: str) -> bool:
    # `.22` is a calibre.
    return name == "_cache" or (name[:1] == "." and not name[1:2].isdecimal())


def is_searched(path: Path) -> bool:
    """Whether this is a folder that may hold the user's photos."""
    if _is_hidden(path.name) or path.name in _SYSTEM_FOLDERS or not path.is_dir():
        return False
    if not any((path / mark).is_dir() for mark in _MARKS_OF_A_RUN):
        return True
    # A run that was started inside a class's folder does not make that a work folder.
    return (path / "results").is_dir() and any(map(is_picture, path.iterdir()))


def is_excluded(path: str, patterns: Sequence[str]) -> bool:
    """Match a pattern against the whole path, or any run of its parts, in any letter case."""
    parts = PurePosixPath(path.casefold()).parts if patterns else ()
    runs = ["/".join(parts[a:b]) for b in range(len(parts) + 1) for a in range(b)]
    return any(fnmatchcase(run, p.casefold().strip("/")) for p in patterns for run in runs)


def exclusion_note(n_excluded: int, patterns: Sequence[str]) -> str:
    return f"Left out {n_excluded} images that match {', '.join(patterns)}." if patterns else ""
