"""Class names and the names of a split's parts, as people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from cuefuse.hashing import digest

PART_NAMES = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout"), "test"),
}


def part_named(folder: str) -> str | None:
    """Find the part in a name such as `training_set`, `seg_test`, `TrainData` or `val2017`."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", folder).lower())
    stems = (re.sub("(dataset|set|data|images)$", "", word) for word in words)
    parts = {PART_NAMES[stem] for stem in stems if stem in PART_NAMES}
    return parts.pop() if len(parts) == 1 else None


def means_unlabelled(name: str) -> bool:
    """As labelling tools call the images that have no label yet."""
    return bool(re.fullmatch("nolabels?|unlabell?ed|unannotated", letters(name)))


def letters(heading: str) -> str:
    """Make `File Name`, `file_name` and `fileName` one."""
    return re.sub(r"[\W_]", "", heading.casefold())


def tidy(label: str) -> str:
    """Join accents to their letters, which macOS stores apart, and drop stray spaces."""
    return unicodedata.normalize("NFC", " ".join(label.split()))


def normalised_label(label: str) -> str:
    """Return a label without case, full-width forms, unseen marks or a last stop."""
    plain = unicodedata.normalize("NFKC", tidy(label)).casefold()
    return "".join(filter(str.isprintable, plain)).rstrip(".,") or label


def specimen_key(name: str) -> str:
    """Return a hash that a patient's name has in a table, a folder or a DICOM file alike."""
    return digest(normalised_label(name)) if name.strip() else ""


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to the commonest one that has its normalised form."""
    counts, usual = Counter(labels), dict[str, str]()
    return {
        label: usual.setdefault(normalised_label(label), label) for label, _ in counts.most_common()
    }


def natural_order(name: str) -> tuple[list[str], str]:
    """Sort 2 before 10."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [piece.zfill(20) if index % 2 else piece for index, piece in enumerate(pieces)], name
