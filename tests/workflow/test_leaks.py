"""Nothing fitted may depend on a test image or label. test_svm.py shuffles the labels."""

import shutil

from PIL import Image

from tests.workflow.running import predictions, small_run

SUPERVISED = {
    "attention": {
        "channels": [{"type": "attention", "words": "shape_words", "attend": ["hue_words"]}]
    },
    "lrff": {"channels": ["shape", "hues"], "classifier": {"type": "lrff"}},
    "pls": {"channels": [{"type": "pls", "input": "shape_pyramid", "size": 10}]},
    "ditc": {
        "channels": ["compact_shape", "names"],
        "classifier": {"C": [1, 10], "weights": "tuned"},
    },
}


def test_other_test_images_and_labels_change_no_fitted_file(drawn, tmp_path):
    fitted = []
    for variant in (tmp_path / "first", tmp_path / "second"):
        for path in drawn.glob("*/*.png"):
            part, label, image = (
                "train" if path.stem < "06" else "test",
                path.parent.name,
                Image.open(path),
            )
            if part == "test" and variant.name == "second":
                label, image = label.replace("red", "blue").replace("disc", "new"), image.rotate(90)
            (variant / "images" / part / label).mkdir(parents=True, exist_ok=True)
            image.save(variant / "images" / part / label / f"{path.parent.name}{path.name}")
        small_run(variant, variant / "images", experiments=SUPERVISED)
        files = [
            p
            for stage in ("dictionaries", "fitted", "models")
            for p in variant.glob(f"results/_cache/{stage}/*")
        ]
        fitted.append(sorted(path.read_bytes() for path in files))
        shutil.rmtree(variant / "images")
    assert len(fitted[0]) == 5 and fitted[0] == fitted[1]
    assert not predictions(tmp_path / "first").equals(predictions(tmp_path / "second"))
