"""One data set, as each tool would write it. A writer returns the path to give to `train`."""

import json
from urllib.parse import quote
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa
from pyarrow import parquet


def _loose(root, photos, place=lambda n: "images"):
    """Write (bytes, label) pairs under names that say nothing, and return their rows."""
    rows = []
    for number, (content, label) in enumerate(photos):
        (file := root / place(number) / f"im {number}.png").parent.mkdir(
            parents=True, exist_ok=True
        )
        file.write_bytes(content)
        rows.append({"path": file.relative_to(root).as_posix(), "label": label})
    return pd.DataFrame(rows)


def class_folders(root, photos):
    _loose(root, photos, lambda number: photos[number][1])
    return root


def _table(name, write):
    def writer(root, photos):
        write(_loose(root, photos), root / name)
        return root / name

    return writer


def _metadata(name, write):
    def writer(root, photos):
        frame = _loose(root, photos, lambda number: f"batch_{number % 2}")
        write(frame.rename(columns={"path": "file_name"}), root / name)
        return root

    return writer


def _csv(frame, file):
    frame.to_csv(file, sep="\t" if file.suffix == ".tsv" else ",", index=False)


def _lines(frame, file):
    frame.to_json(file, orient="records", lines=True)


def _coco(frame, file):
    names = ["all", *sorted(set(frame["label"]))]
    content = {
        "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        "images": [{"id": n, "file_name": path} for n, path in enumerate(frame["path"])],
        "annotations": [
            {"image_id": n, "category_id": names.index(label)}
            for n, label in 2 * list(enumerate(frame["label"]))
        ],
    }
    file.write_text(json.dumps(content))


def _one_hot(frame, file):
    marks = pd.get_dummies(frame["label"], dtype=int).assign(Unlabeled=0).add_prefix(" ")
    _csv(pd.concat([frame["path"].rename("filename"), marks], axis=1), file)


def _roboflow(name, write):
    def writer(root, photos, parts=("train",)):
        for number, part in enumerate(parts):
            frame = _loose(root / part, photos[number :: len(parts)], lambda _: "")
            write(frame, root / part / name)
        (root / "README.roboflow.txt").touch()
        return root

    return writer


def _studio_csv(frame, file):
    uploads = "/data/upload/3/0a1b2c3d-" + frame["path"].str[7:].str.replace(" ", "_")
    rows = pd.DataFrame({"annotation_id": 1, "annotator": 1, "kind": frame["label"], "id": 9})
    _csv(rows.assign(image=uploads, lead_time=1.5), file)


def _studio_json(frame, file):
    def annotation(label, **more):
        result = {"from_name": "kind", "type": "choices", "value": {"choices": [label]}}
        return {"id": 1, "completed_by": 1, "result": [result], **more}

    tasks = [
        {
            "data": {"image": f"/data/local-files/?d=photos/{quote(path)}"},
            "annotations": [annotation("slip", was_cancelled=True), annotation(label)],
            "predictions": [annotation("guess")],
        }
        for path, label in frame.to_numpy()
    ]
    file.write_text(json.dumps([*tasks, {"data": {"image": "/x/later.png"}, "annotations": []}]))


def shards(root, photos, parts=("train", "train")):
    """Hugging Face's Parquet: images inside, and classes as numbers."""
    names = sorted({label for _, label in photos}, reverse=True)
    about = {"info": {"features": {"image": {"_type": "Image"}, "label": {"names": names}}}}
    (root / "data").mkdir(parents=True)
    for number, part in enumerate(parts):
        rows = [
            {"image": {"bytes": content, "path": "../0.png"}, "label": names.index(label)}
            for content, label in photos[number :: len(parts)]
        ]
        table = pa.Table.from_pylist(rows, metadata={"huggingface": json.dumps(about)})
        parquet.write_table(table, root / f"data/{part}-0000{number}-of-00002.parquet")
    return root


def yolo(root, photos, parts=("train",), row="{} 0.5 0.5 0.2 0.2\n"):
    names = sorted({label for _, label in photos} - {"background"})
    frame = _loose(root, photos, lambda number: f"images/{parts[number % len(parts)]}")
    for path, label in frame.to_numpy():
        file = (root / path.replace("images", "labels")).with_suffix(".txt")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(2 * row.format(names.index(label)) if label in names else "")
    lines = ["path: ../datasets/elsewhere", *(f"{part}: images/{part}" for part in parts), "names:"]
    lines += [f"  {number}: {name}" for number, name in enumerate(names)]
    (root / "data.yaml").write_text("\n".join(lines))
    return root


def cvat(root, photos):
    annotations = ElementTree.Element("annotations")
    for path, label in _loose(root, photos, lambda number: f"images/day{number % 2}").to_numpy():
        image = ElementTree.SubElement(annotations, "image", name=path.removeprefix("images/"))
        for shape in ("tag", "box") if label != "background" else ():
            ElementTree.SubElement(image, shape, label=label)
    ElementTree.SubElement(annotations, "meta").text = "Exported from a task. " * 9
    ElementTree.ElementTree(annotations).write(root / "annotations.xml", "utf-8")
    return root


def _beside(root, photos):
    return _table("labels.csv", _csv)(root, photos).parent


WRITERS = {
    "folders": class_folders,
    "csv": _table("t.csv", _csv),
    "tsv": _table("t.tsv", _csv),
    "xlsx": _table("t.xlsx", lambda frame, file: frame.to_excel(file, index=False)),
    "jsonl": _table("t.jsonl", _lines),
    "parquet": _table("t.parquet", pd.DataFrame.to_parquet),
    "coco": _table("t.json", _coco),
    "studio_csv": _table("project-3.csv", _studio_csv),
    "studio_json": _table("project-3.json", _studio_json),
    "metadata_csv": _metadata("metadata.csv", _csv),
    "metadata_jsonl": _metadata("metadata.jsonl", _lines),
    "metadata_parquet": _metadata("metadata.parquet", pd.DataFrame.to_parquet),
    "roboflow_csv": _roboflow("_classes.csv", _one_hot),
    "roboflow_coco": _roboflow("_annotations.coco.json", _coco),
    "shards": shards,
    "yolo": yolo,
    "yolo_polygons": lambda *given: yolo(*given, row="{} 0 0 0.5 0.1 0.3 0.9\r\n") / "data.yaml",
    "cvat": cvat,
    "table_beside": _beside,
}
