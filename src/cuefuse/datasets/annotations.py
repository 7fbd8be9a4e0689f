"""The exports of COCO, CVAT and Label Studio as records, with a field of each image's classes."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from cuefuse.datasets.label_cells import names_in
from cuefuse.datasets.labelled import BACKGROUND
from cuefuse.datasets.options import LabelTableSettings
from cuefuse.errors import InputError, listing

Record = dict[str, Any]


class Export(NamedTuple):
    records: list[Record]
    layout: str
    #: The field that holds the classes.
    label: str = "label"
    multilabel: bool = False


def coco(file: Path, content: Record, settings: LabelTableSettings) -> Export:
    """Label each image by the categories of its annotations."""
    names = {category["id"]: category["name"].strip() for category in content["categories"]}
    labels: dict[object, set[str]] = {image["id"]: set() for image in content["images"]}
    for annotation in content["annotations"]:
        labels[annotation["image_id"]].add(names[annotation["category_id"]])
    if not all(names.values()):
        raise ValueError("a category has no name")
    if len(labels) < len(content["images"]) or len(names) < len(content["categories"]):
        raise ValueError("an id is used twice")
    records = [
        {"path": i["file_name"], "label": sorted(labels[i["id"]])} for i in content["images"]
    ]
    return _by_objects(file, records, "COCO annotations", settings)


def cvat(file: Path, content: bytes, settings: LabelTableSettings) -> Export:
    """Label each image by its tags and shapes, in the format "CVAT for images"."""
    root = ElementTree.fromstring(content)
    if root.tag != "annotations" or root.find("track") is not None:
        raise ValueError('it is not in the format "CVAT for images"')
    records = []
    for image in root.iterfind("image"):
        name, subset = image.attrib["name"], image.get("subset", "")
        paths = (f"images/{subset}/{name}".replace("//", "/"), f"images/{name}")
        labels = sorted({shape.attrib["label"].strip() for shape in image})
        if not all(labels):
            raise ValueError(f"a label of {name} has no name")
        path = next((path for path in paths if (file.parent / path).is_file()), name)
        records.append({"path": path, "label": labels} | ({"subset": subset} if subset else {}))
    return _by_objects(file, records, "CVAT's annotations", settings)


def _by_objects(
    file: Path, records: list[Record], layout: str, settings: LabelTableSettings
) -> Export:
    """These formats do not tell an image without objects from one that nobody has looked at."""
    bare = [record for record in records if not record["label"]]
    may_have_none = settings.multilabel and "unannotated" not in settings.model_fields_set
    if bare and settings.unannotated == "refuse" and not may_have_none:
        raise InputError(
            f"{file} annotates {len(records) - len(bare)} of its {len(records)} images. Set "
            "table.unannotated=leave_out if the others are yet to be labelled, or "
            "table.unannotated=background if they show none of the classes:"
            + listing([record["path"] for record in bare], 3)
        )
    for record in [] if may_have_none else bare:
        record["label"] = [BACKGROUND] if settings.unannotated == "background" else None
    is_multilabel = any(r["label"] is not None and len(r["label"]) != 1 for r in records)
    return Export(records, layout, multilabel=is_multilabel)


def label_studio(file: Path, tasks: list[Record], settings: LabelTableSettings) -> Export:
    """Return the rows that the CSV would have. The answers win over labels that were imported."""
    rows = []
    for task in tasks:
        done = [each for each in task.get("annotations", []) if not each.get("was_cancelled")]
        for annotation in done or [{}]:
            answers: dict[str, list[str]] = defaultdict(list)
            for result in annotation.get("result", []):
                if names := names_in(result.get("value")):
                    answers[result["from_name"]] += names
            who = {
                "annotation_id": annotation.get("id"),
                "annotator": annotation.get("completed_by"),
            }
            rows.append((task["data"] | who, answers))
    questions = list(dict.fromkeys(name for _, answers in rows for name in answers))
    if len(questions) != 1 and "label" not in settings.model_fields_set:
        raise InputError(
            f"{file} has answers to {' and '.join(map(repr, questions))}. Set table.label to one."
            if questions
            else f"{file} has no task with a chosen class."
        )
    records = [data | {name: answers.get(name) for name in questions} for data, answers in rows]
    return Export(records, "Label Studio's export", next(iter(questions), "label"))
