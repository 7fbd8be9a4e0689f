"""Damaged files give a result or a message, and nothing else. CUEFUSE_FUZZ sets how many."""

import io
import json
import os
import random
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
import tifffile
import yaml

from cuefuse import Model
from cuefuse.config.experiments import experiments_by_dataset
from cuefuse.config.merge import read_settings
from cuefuse.errors import InputError
from cuefuse.images.loading import WorkingSize, load_image
from tests.datasets.exports import WRITERS
from tests.datasets.reading import read_images, read_table
from tests.datasets.test_label_table import CLEAN, COCO
from tests.images.test_dicom import dicom
from tests.images.test_loading import PICTURE
from tests.model.test_file import STORED, rewritten

N_CASES = int(os.environ.get("CUEFUSE_FUZZ", "100"))
PIECES = b'" , ; \t \n \r \0 \xff \xed \xfe\xff [ ] { } : - &a *a <<: !!int .. / ~ 1e999 <'.split(
    b" "
)
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    0.5,
    10**12,
    1e308,
    "",
    "x",
    "a:b",
    "\0",
    [],
    [[]],
    [1],
    {},
    {"type": 1},
]
CONFIG = """
extends: []
table: {label: kind}
split: {train: 0.5}
pixels: {bands: [1]}
steps:
  grid: {type: grid, step: 8, bin_sizes: [4]}
  words: {type: kmeans, cue: {type: sift, keypoints: grid}, size: 9}
  shape: {type: pyramid, words: words, layout: [2x2]}
classifier: {type: svm, C: [1, 10]}
experiments:
  a: {channels: [shape], sweep: {words.size: [5, 6]}}
  b: {channels: [{type: ditc, input: shape, size: 3}], choose: {grid.step: [4, 5]}}
per_dataset: {soccer: {seed: 1}}
tables: {t: {title: T, rows: [{experiment: b, paper: {soccer: 9}}]}}
"""


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(content) or 1)
        flipped = bytes(byte ^ 1 << chance.randrange(8) for byte in content[at : at + 1])
        piece, length = chance.choice(
            [(flipped, 1), (chance.choice(PIECES), 0), (b"", chance.randint(1, 9))]
        )
        content[at : at + length] = piece
    return bytes(content)


def altered(value, chance):
    """Replace or drop one value, at any depth."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key = chance.choice(keys)
    if isinstance(value[key], dict | list) and value[key] and chance.random() < 0.8:
        altered(value[key], chance)
    elif chance.random() < 0.15:
        del value[key]
    else:
        value[key] = chance.choice(VALUES)
    return value


def with_damaged_member(content, chance):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(out := io.BytesIO(), "w") as copy,
    ):
        victim = chance.choice(source.namelist())
        for name in source.namelist():
            copy.writestr(
                name, damaged(source.read(name), chance) if name == victim else source.read(name)
            )
    return out.getvalue()


def cases():
    return map(random.Random, range(N_CASES))


def test_label_tables(tmp_path):
    (tmp_path / "img").mkdir()
    for name in "abcé":
        (tmp_path / f"img/{name}.jpg").touch()
    book = openpyxl.Workbook()
    for line in CLEAN.splitlines():
        book.active.append(line.split(","))
    book.save(workbook := io.BytesIO())
    makers = [
        ("t.csv", lambda c: damaged(CLEAN.encode(c.choice(["utf-8", "utf-8", "utf-16"])), c)),
        ("t.csv", lambda c: damaged(b"path,x,y\nimg/a.jpg,1,0\nb,0,1\n", c)),
        ("t.xlsx", lambda c: c.choice([damaged, with_damaged_member])(workbook.getvalue(), c)),
        ("t.json", lambda c: json.dumps(altered(json.loads(json.dumps(COCO)), c)).encode()),
    ]
    n_read = 0
    for chance in cases():
        name, make = chance.choice(makers)
        (tmp_path / name).write_bytes(make(chance))
        with suppress(InputError):
            read_table(tmp_path / name, multilabel=chance.random() < 0.5)
            n_read += 1
    assert 0 < n_read < N_CASES


@pytest.mark.parametrize(
    "form",
    [
        "jsonl",
        "parquet",
        "shards",
        "studio_csv",
        "studio_json",
        "roboflow_csv",
        "roboflow_coco",
        "table_beside",
        "cvat",
        "yolo",
    ],
)
def test_exports(tmp_path, form):
    given = WRITERS[form](tmp_path / "set", [(bytes([n]), "ab"[n % 2]) for n in range(4)])
    file = max(f for f in (tmp_path / "set").rglob("*.*") if f.suffix not in (".png", ".txt"))
    clean, n_read = file.read_bytes(), 0
    for chance in cases():
        is_altered = file.suffix == ".json" and chance.random() < 0.7
        content = json.dumps(altered(json.loads(clean), chance)) if is_altered else None
        file.write_bytes(content.encode() if content else damaged(clean, chance))
        with suppress(InputError):
            read_images(given, tmp_path / "cache")
            n_read += 1
    assert 0 < n_read < N_CASES


def test_yolo_label_files(tmp_path):
    file = WRITERS["yolo"](tmp_path, [(b"0", "a"), (b"1", "b")]) / "labels/train/im 1.txt"
    clean, n_read = file.read_bytes(), 0
    for chance in cases():
        file.write_bytes(damaged(clean, chance))
        with suppress(InputError):
            read_images(tmp_path)
            n_read += 1
    assert 0 < n_read < N_CASES


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["dicom", "tiff"])
def test_images(kind):
    clean, n_read, pixels = io.BytesIO(), 0, PICTURE[::8, ::8, 0].astype(np.uint16) * 257
    if kind == "dicom":
        clean.write(
            dicom(pixels, WindowCenter=9, WindowWidth=99, RescaleSlope=2, RescaleIntercept=1)
        )
    else:
        tifffile.imwrite(clean, pixels, extratags=[(42113, "s", 0, "-9999", True)])
    for chance in cases():
        with suppress(InputError):
            assert load_image(damaged(clean.getvalue(), chance), WorkingSize(8)).shape[2] == 3
            n_read += 1
    assert 0 < n_read < N_CASES


def test_configs(tmp_path):
    n_read, clean = 0, json.dumps(yaml.safe_load(CONFIG))
    for chance in cases():
        text = json.dumps(altered(json.loads(clean), chance)).encode()
        (tmp_path / "c.yaml").write_bytes(chance.choice([text, damaged(CONFIG.encode(), chance)]))
        with suppress(InputError):
            experiments_by_dataset(read_settings([tmp_path / "c.yaml"], []))
            n_read += 1
    assert 0 < n_read < N_CASES


@pytest.mark.filterwarnings("ignore")
def test_model_files(tmp_path):
    n_read, file, image = 0, tmp_path / "m", np.indices((40, 40, 3)).prod(axis=0).astype(np.uint8)
    for chance in cases():
        name, kind = chance.choice(["format1-svm", "format1-lrff"]), chance.randrange(3)
        if kind:
            content = (STORED / f"{name}.cuefuse").read_bytes()
            file.write_bytes([damaged, with_damaged_member][kind - 1](content, chance))
        else:
            rewritten(file, lambda about, _, chance=chance: altered(about, chance), name)
        with suppress(InputError):
            assert len(Model.load(file).predict(image)) == 1
            n_read += 1
    assert 0 < n_read < N_CASES
