"""Fetching official archives. Run as a module, it takes `data=DIR datasets=NAMES from=BASE`."""

import shutil
import sys
import tarfile
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from cuefuse.datasets.published import PUBLISHED
from cuefuse.errors import InputError


class Archive(NamedTuple):
    url: str
    checksum: str


_OXFORD = "https://www.robots.ox.ac.uk/~vgg/data/flowers/17"
_PONCE = "https://web.archive.org/web/20070829035029/http://www-cvr.ai.uiuc.edu/ponce_grp/data"
_VOC = "https://thor.robots.ox.ac.uk/pascal/VOC"
_RETRIES = 3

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
    "eurosat": "https://github.com/phelber/EuroSAT",
    "kth_tips": "https://www.csc.kth.se/cvap/databases/kth-tips/",
    "elpv": "https://github.com/zae-bayern/elpv-dataset",
}
W2C_SOURCE = "http://lear.inrialpes.fr/people/vandeweijer/color_names.html"


def how_to_get(name: str, data: Path) -> str:
    if name in ARCHIVES:
        return f"Fetch it with `snakemake download --cores 1 --config data={data} datasets={name}`."
    layout = PUBLISHED[name].layout
    return f"Get it from {_BY_HAND[name]} and unpack it so that {data / name} holds {layout}."


def fetch(archives: Sequence[Archive], folder: Path, base_url: str = "") -> None:
    """Verify and unpack archives into `folder`, which appears only once it is complete.

    Verified archives stay until then, so that a rerun fetches only the rest.
    """
    work = folder.with_name(f".{folder.name}-download")
    shutil.rmtree(work / "unpacked", ignore_errors=True)
    (work / "unpacked").mkdir(parents=True)
    for archive in archives:
        _unpack(_verified(archive, work, base_url), work / "unpacked")
    (work / "unpacked").replace(folder)
    shutil.rmtree(work)


def _verified(archive: Archive, folder: Path, base_url: str) -> Path:
    import pooch

    name = archive.url.rpartition("/")[2]
    url = f"{base_url.rstrip('/')}/{name}" if base_url else archive.url
    is_local = url.startswith("file://") or "://" not in url

    def copy(source: str, target: str, _: Any) -> None:
        shutil.copyfile(
            unquote(source.removeprefix("file://")) if "://" in source else source, target
        )

    checksums, retries = {name: archive.checksum}, 0 if is_local else _RETRIES
    fetcher = pooch.Pooch(folder, "", checksums, {name: url}, retry_if_failed=retries)
    try:
        return Path(
            fetcher.fetch(
                name, downloader=copy if is_local else None, progressbar=sys.stderr.isatty()
            )
        )
    except (OSError, ValueError) as error:
        if "hash" in str(error) and not isinstance(error, OSError):
            raise InputError(
                f"{url} is corrupt: its checksum is not {archive.checksum}."
            ) from error
        raise InputError(f"Cannot fetch {url}: {error}. Run again to go on.") from error


def _unpack(file: Path, folder: Path) -> None:
    try:
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as zipped:
                zipped.extractall(folder, map(_inside, zipped.namelist()))
        elif file.suffix in (".tar", ".tgz"):
            # By hand, since extractall has no `filter` before Python 3.11.4.
            with tarfile.open(file) as tarred:
                for member in (member for member in tarred if member.isfile()):
                    (target := folder / _inside(member.name)).parent.mkdir(
                        parents=True, exist_ok=True
                    )
                    target.write_bytes(tarred.extractfile(member).read())  # type: ignore[union-attr]
        else:
            shutil.copy(file, folder)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, InputError) as error:
        raise InputError(f"Cannot unpack {file}: {error}.") from error


def _inside(member: str) -> str:
    if (path := PurePosixPath(member)).is_absolute() or ".." in path.parts:
        raise InputError(f"'{member}' would land outside the folder")
    return member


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
        data, names, base_url = (argument.partition("=")[2] for argument in sys.argv[1:])
        if not (data and names):
            raise InputError("Say what to fetch, and where to: --config data=DIR datasets=NAME")
        download(Path(data), names.split(","), base_url)
    except (InputError, OSError) as error:
        sys.exit(f"cuefuse: error: {error}")
