"""Format 3 recorded a plan, from which each reader worked out the names of the run's files.

Here the files are found in the cache instead, by their headers and the hashes in their names. Of
the stages that nothing reads again, all of the data set's files are listed, so that none is lost.
"""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from cuefuse.config.registry import step_class
from cuefuse.errors import InputError
from cuefuse.hashing import digest
from cuefuse.images.intensity import PixelRule
from cuefuse.migrations.old_steps import OldSteps, dictionaries
from cuefuse.storage.npz import array_place, read_arrays
from cuefuse.text import file_name, from_spreadsheet

Json = dict[str, Any]

STEP_VERSIONS = {"ditc": 2, "merged_words": 2}
_READ_AGAIN = ("networks", "descriptors", "dictionaries", "encodings", "pyramids", "compressed")
_OTHERS = ["keypoints", "samples", "choices", "classes", "scores", "fitted", "models", "insights"]
_OTHERS += ["boxes", "windows"]


class _Stored(NamedTuple):
    """The files of one step, under a name that ends in a hash of what they were made from."""

    stage: str
    name: str
    files: list[Path]
    key: str
    settings: Json


def with_summary(record: Json, folder: Path) -> Json:
    """No earlier format records a provenance, or any scores but those of each split."""
    values, names = defaultdict(list), ("dataset", "experiment", "metric")
    with suppress(FileNotFoundError), (folder / "scores.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            values[tuple(from_spreadsheet(row[n]) for n in names)].append(100 * float(row["value"]))
    summary = [dict(zip(names, row, strict=True), mean=mean(each)) for row, each in values.items()]
    return record | {"provenance": {}, "summary": summary}


def dataset_record(plan: Json, results: Path, versions: Mapping[str, int] = STEP_VERSIONS) -> Json:
    folder, text = f"_cache/{file_name(plan['name'])}", json.dumps(plan)
    found = [each for stage in _READ_AGAIN for each in _stored(results / folder / stage)]
    known = {json.dumps(each.settings): each.key for each in found if each.key in text}
    steps, splits = OldSteps(3, versions, known), [*plan["splits"], *filter(None, [plan["final"]])]
    for experiment in plan["experiments"].values():
        experiment["key"] = steps.add(experiment.pop("settings"))
    for split in splits:
        split["path"] = f"{folder}/splits/{split['name']}-{split['key']}.parquet"
    manifest = f"{folder}/manifest-{plan['manifest_key']}.parquet"
    lists = [manifest, f"{folder}/objects-{plan['objects_key']}.parquet"]
    lists += [split["path"] for split in splits]
    lists += [f"{folder}/shards/{name}.parquet" for name in _shard_names(plan)]
    artifacts = [{"path": path, "stage": "lists"} for path in lists if (results / path).exists()]
    for each in [each for each in found if each.key in steps.table or each.key in plan["sweeps"]]:
        artifacts += _artifacts(each, plan, splits, steps, results)
    for stage in _OTHERS:
        files = sorted((results / folder / stage).rglob("[!.]*.*"))
        artifacts += [{"path": f.relative_to(results).as_posix(), "stage": stage} for f in files]
    selected = {
        name: plan[name] for name in ("name", "description", "step_keys", "experiments", "main")
    }
    return selected | {
        "hash": "",
        "pixels": plan["pixel_settings"],
        "splits": [{n: split[n] for n in ("name", "path", "n_test", "pool")} for split in splits],
        "steps": steps.table,
        "files": {"manifest": manifest},
        "artifacts": artifacts,
    }


def _stored(stage: Path) -> Iterator[_Stored]:
    for entry in sorted(stage.glob("[!.]*")):
        files = sorted(entry.glob("[!.]*.npz")) if entry.is_dir() else [entry]
        with suppress(InputError, IndexError):
            header = read_arrays(files[0], "", ["key", "step"])
            settings = json.loads(header["step"].item())
            yield _Stored(stage.name, entry.stem, files, header["key"].item(), settings)


def _shard_names(plan: Json) -> list[str]:
    return [f"{shard['index'] + 1}of{shard['count']}-{shard['key']}" for shard in plan["shards"]]


def _artifacts(
    stored: _Stored, plan: Json, splits: list[Json], steps: OldSteps, results: Path
) -> Iterator[Json]:
    """Yield those of a step's files that were made from the run's own images and splits."""
    key, rule = steps.add(stored.settings), PixelRule.model_validate(plan["pixel_settings"])
    pixels = [] if rule == PixelRule() else [rule.model_dump(mode="json")]
    learners = {steps.add(step): step["images"] for step in dictionaries(stored.settings)}
    names = [split["name"] for split in splits]
    for size in map(list, {tuple(each["size"]) for each in plan["experiments"].values()}):
        by_split = [
            [digest(1, d, size, s["pool"][:n]) for d, n in learners.items()] for s in splits
        ]
        learned = by_split if learners else []
        identity = {
            "dictionaries": [names, learned],
            "encodings": [names if learners else [], learned],
            "pyramids": [names, learned, plan["images_key"]],
            "compressed": [plan["sweeps"].get(key)],
        }.get(stored.stage, [])
        name = key if stored.stage == "networks" else digest(1, key, size, *pixels, *identity)
        for file in _own_files(stored, plan, size) if stored.name.endswith(name[:12]) else ():
            held = _splits_in(file, splits, learned) if stored.stage == "compressed" else names
            if stored.stage == "encodings":
                steps.table[key]["stored"] = _stand_in(stored.settings, file, bool(learners))
            if held:
                place = {"path": file.relative_to(results).as_posix(), "stage": stored.stage}
                yield place | {"key": key, "size": size, "splits": {n: n for n in held}}


def _own_files(stored: _Stored, plan: Json, size: list[Any]) -> list[Path]:
    """Of a step's shards, return those of the run's images, in their order."""
    if stored.stage not in ("descriptors", "encodings"):
        return stored.files
    count = plan["divisions"].get(f"{stored.key}@{size[0]}{'' if size[1] else 'max'}")
    names = (name for name in _shard_names(plan) if f"of{count}-" in name)
    return [stored.files[0].with_stem(name) for name in names]


def _splits_in(file: Path, splits: list[Json], learned: list[list[str]]) -> list[str]:
    """A compressor's file is named after its splits, as `split1to5-HASH` or `all-HASH`."""
    label, _, name = file.stem.partition("-")
    ends = [int(number) for number in re.findall(r"\d+", label)] or [len(splits)]
    held = slice(ends[0] - 1, ends[-1])
    is_own = digest([split["key"] for split in splits[held]], learned[held]).startswith(name)
    return [split["name"] for split in splits[held]] if is_own else []


def _stand_in(settings: Json, file: Path, by_split: bool) -> Json | None:
    if not file.exists():
        return None
    if read_arrays(file, "", ["counts"]):
        size, each = settings.get("words", settings)["size"], settings.get("neighbours", 1)
        return {"type": "words", "size": size, "each": each, "by_split": by_split}
    signed, (_, length) = True, array_place(file, "split1/vectors" if by_split else "vectors")[1]
    with suppress(InputError):
        signed = step_class(settings["type"]).signed  # type: ignore[attr-defined]
    return {"type": "signed" if signed else "histograms", "size": length, "by_split": by_split}
