"""Which files under a folder are the photos."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from cuefuse.errors import listing
from cuefuse.images.loading import SUFFIXES, is_photo

_LITTER_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_LITTER_FOLDERS |= {"lost+found", ".ipynb_checkpoints", ".git", ".snakemake", ".venv"}
# What tells a run's results or work folder. Its figures are no photos.
_MARKS_OF_A_RUN = ("_cache/_runs", "_cache/runs", "results/_cache/_runs", "results/_cache/runs")


@dataclass
class PhotoSearch:
    """Finds photos at any depth in order of name, following links but not in circles."""

    #: Whether to pass over a folder that cannot be read.
    is_lenient: bool = False
    #: What was passed over: files and folders of no interest, and folders that may hold photos.
    litter: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)

    def under(self, folder: Path, _above: tuple[Path, ...] = ()) -> Iterator[Path]:
        above = (*_above, folder.resolve())
        try:
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                # The usual case needs no system call of its own.
                path = folder / entry.name
                is_plain = path.suffix.lower() in SUFFIXES and not _is_hidden(entry.name)
                if is_plain and entry.is_file(follow_symlinks=False):
                    yield path
                elif is_searched(path):
                    yield from self.under(path, above) if path.resolve() not in above else ()
                elif _is_hidden(path.name) and path.is_dir() and path.name not in _LITTER_FOLDERS:
                    self.hidden.append(path)
                elif not _is_hidden(path.name) and is_photo(path):
                    yield path
                else:
                    self.litter.append(path)
        except OSError:
            if not self.is_lenient:
                raise

    def notes(self) -> list[str]:
        holding = [path for path in self.hidden if next(PhotoSearch(True).under(path), None)]
        count = len(self.litter) + len(self.hidden) - len(holding)
        notes = [f"Ignored {count} files and folders that are not images."] if count else []
        remark = f"Left out the images in these hidden folders; rename any class:{listing(holding)}"
        return [*notes, remark] if holding else notes


def _is_hidden(name: str) -> bool:
    # `.22` is a calibre.
    return name == "_cache" or (name[:1] == "." and not name[1:2].isdecimal())


def is_searched(path: Path) -> bool:
    """Whether this is a folder that may hold the user's photos."""
    if _is_hidden(path.name) or path.name in _LITTER_FOLDERS or not path.is_dir():
        return False
    if not any((path / mark).is_dir() for mark in _MARKS_OF_A_RUN):
        return True
    # A run that was started inside a class's folder does not make that a work folder.
    return (path / "results").is_dir() and any(map(is_photo, path.iterdir()))


def is_excluded(path: str, patterns: Sequence[str]) -> bool:
    """Match a pattern against the whole path, or any run of its parts, in any letter case."""
    parts = PurePosixPath(path.casefold()).parts if patterns else ()
    runs = ["/".join(parts[a:b]) for b in range(len(parts) + 1) for a in range(b)]
    return any(fnmatchcase(run, p.casefold().strip("/")) for p in patterns for run in runs)


def exclusion_note(n_excluded: int, patterns: Sequence[str]) -> str:
    return f"Left out {n_excluded} images that match {', '.join(patterns)}." if patterns else ""
