"""Fetching official archives: `python -m cuefuse.datasets.download DIR NAMES [BASE]`."""

import shutil
import sys
import tarfile
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cuefuse.core.errors import InputError
from cuefuse.datasets.published import PUBLISHED


class Archive(NamedTuple):
    url: str
    checksum: str


_OXFORD = "https://www.robots.ox.ac.uk/~vgg/data/flowers/17"
_PONCE = "https://web.archive.org/web/20070829035029/http://www-cvr.ai.uiuc.edu/ponce_grp/data"
_VOC = "http://host.robots.ox.ac.uk/pascal/VOC"

ARCHIVES = {
    "flower17": [
        Archive(
            f"{_OXFORD}/17flowers.tgz",
            "sha256:fe38a60f8b4a95e657551247d3e7d799a3fafcdbc595be504b12839967823d70",
        ),
        Archive(
            f"{_OXFORD}/datasplits.mat",
            "sha256:634c141457b039095372c70685ecb0cbc88b7945eb7a9673690c0a39ebf2d481",
        ),
    ],
    "scene15": [
        Archive(
            f"{_PONCE}/scene_categories/scene_categories.zip",
            "md5:58828019197b2ad0a7efb472e7a85c2a",
        )
    ],
    "butterflies": [
        Archive(f"{_PONCE}/butterflies/butterflies.zip", "md5:cc9bfe5e22f9001262b785ff33221581")
    ],
    "voc2007": [
        Archive(
            f"{_VOC}/voc2007/VOCtrainval_06-Nov-2007.tar",
            "sha256:7d8cd951101b0957ddfd7a530bdc8a94f06121cfc1e511bb5937e973020c7508",
        ),
        Archive(
            f"{_VOC}/voc2007/VOCtest_06-Nov-2007.tar",
            "sha256:6836888e2e01dca84577a849d339fa4f73e1e4f135d312430c4856b5609b4892",
        ),
    ],
    "voc2009": [
        Archive(
            f"{_VOC}/voc2009/VOCtrainval_11-May-2009.tar",
            "sha256:11cbe1741fb5bdadbbca3c08e9ec62cd95c14884845527d50847bc2cf57e7fd6",
        )
    ],
}
# Without a known checksum, nothing is fetched.
_BY_HAND = {
    "soccer": "http://lear.inrialpes.fr/people/vandeweijer/soccer/soccer_data.tar",
    "sports8": "http://vision.stanford.edu/lijiali/event_dataset/event_dataset.rar",
}
W2C_SOURCE = "http://lear.inrialpes.fr/people/vandeweijer/color_names.html"


def how_to_get(name: str, data: Path) -> str:
    if name in ARCHIVES:
        return f"Fetch it with `snakemake download --cores 1 --config data={data} datasets={name}`."
    layout = PUBLISHED[name].layout
    return f"Get it from {_BY_HAND[name]} and unpack it so that {data / name} holds {layout}."


def fetch(archives: Sequence[Archive], folder: Path, base_url: str = "") -> None:
    """Verify and unpack archives into `folder`, which appears only once it is complete.

    Verified archives are kept until then, so that a rerun fetches only the rest.
    """
    import pooch

    work = folder.with_name(f".{folder.name}-download")
    shutil.rmtree(work / "unpacked", ignore_errors=True)
    (work / "unpacked").mkdir(parents=True)
    for archive in archives:
        name = archive.url.rpartition("/")[2]
        url = f"{base_url.rstrip('/')}/{name}" if base_url else archive.url
        try:
            file = pooch.retrieve(
                url, archive.checksum, name, work, progressbar=sys.stderr.isatty()
            )
        except ValueError as error:
            raise InputError(
                f"{url} is corrupt: its checksum is not {archive.checksum}."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot fetch {url}: {error}. Run again to go on.") from error
        _unpack(Path(file), work / "unpacked")
    (work / "unpacked").replace(folder)
    shutil.rmtree(work)


def _unpack(file: Path, folder: Path) -> None:
    try:
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as zipped:
                for member in map(PurePosixPath, zipped.namelist()):
                    if member.is_absolute() or ".." in member.parts:
                        raise zipfile.BadZipFile(f"'{member}' would land outside the folder")
                zipped.extractall(folder)
        elif file.suffix in (".tar", ".tgz"):
            with tarfile.open(file) as tarred:
                tarred.extractall(folder, filter="data")
        else:
            shutil.copy(file, folder)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise InputError(f"Cannot unpack {file}: {error}.") from error


def download(data: Path, names: Sequence[str], base_url: str = "") -> None:
    for name in names:
        if (data / name).is_dir() and any((data / name).iterdir()):
            print(f"{name}: already in {data / name}")
        elif name in ARCHIVES:
            fetch(ARCHIVES[name], data / name, base_url)
            print(f"{name}: unpacked in {data / name}")
        else:
            print(f"{name}: has no known checksum. {how_to_get(name, data)}")
    if not (w2c := data / "colornames" / "w2c.mat").exists():
        print(f"The learned colour names are linked from {W2C_SOURCE}; save them as {w2c}.")


if __name__ == "__main__":
    try:
        download(Path(sys.argv[1]), sys.argv[2].split(","), *sys.argv[3:])
    except (InputError, OSError) as error:
        sys.exit(f"cuefuse: error: {error}")
