"""A model as one ONNX file. It is a trace of `predict`'s own code, from pixels to the answer."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.errors import InputError
from cuefuse.graphs.builder import PRODUCER, Graph
from cuefuse.graphs.runtime import IMAGE, IMAGE_DIMS, Session
from cuefuse.graphs.tensor import Array
from cuefuse.model.decision import DecisionRule
from cuefuse.model.predictor import Encoded, Predictor
from cuefuse.networks.quantisation import trial_pictures
from cuefuse.networks.tiles import TileTokens
from cuefuse.steps.attribution import ScoresPatches
from cuefuse.steps.image_graph import TracedPicture
from cuefuse.steps.names import type_name
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext, stored_steps
from cuefuse.storage.files import replacing
from cuefuse.storage.overwriting import check_outputs

_TOLERANCE = 1e-3
_REMEDY = "Train it with the preset auto, best or detail, or with one_class=true."


def write_export(path: Path, model: Predictor, rule: DecisionRule) -> list[str]:
    """Write the file, once it has given `predict`'s answers. Return its outputs' names."""
    check_outputs([path], _is_export, "Give the export another name.")
    for step in stored_steps(model.classifier):
        if not step.is_traced:
            name = model.step_names.get(step.key, type_name(step))
            raise InputError(f"This model's step '{name}' cannot be exported. {_REMEDY}")
    graph = Graph()
    rgb = model.size.scale(graph.input(IMAGE, np.uint8, IMAGE_DIMS))
    image = ImageContext(TracedPicture(rgb), model.states)
    encoded = model.encode(image)
    try:
        outputs = _answer(model, rule, encoded) | _map(model, image, encoded)
    except (TypeError, AttributeError) as error:
        raise InputError(f"This model's classifier cannot be exported. {_REMEDY}") from error
    content = graph.serialised(outputs, _metadata(model))
    _check_answers(content, model, rule)
    _check_operators(content)
    with replacing(path) as partial:
        partial.write_bytes(content)
    return list(outputs)


def _is_export(path: Path) -> bool:
    """An ONNX file starts with its version, in two bytes, and then its producer's name."""
    with path.open("rb") as file:
        return file.read(4 + len(PRODUCER))[2:] == bytes([0x12, len(PRODUCER)]) + PRODUCER.encode()


def _answer(model: Predictor, rule: DecisionRule, encoded: Encoded) -> dict[str, Array]:
    outputs = model.outputs([encoded])
    decisions = rule.decide(outputs)
    return {
        "label": (decisions.given if rule.multilabel else decisions.predicted)[0].astype(np.int64),
        "probabilities": decisions.probabilities[0],
        "novelty": outputs.novelty[0],
    }


def _map(model: Predictor, image: ImageContext, encoded: Encoded) -> dict[str, Array]:
    """Of several cues' patch scores, give the tiles', or else the first."""
    batch, scores = model.batch([encoded]), dict[Any, Array]()
    for step in model.classifier.walk():
        if isinstance(step, ScoresPatches):
            scores |= step.patch_scores(batch.state(step), batch)
    cues = sorted(scores, key=lambda cue: not isinstance(cue, TileTokens))
    return {"map": cues[0].as_map(image, scores[cues[0]]).transpose(2, 0, 1)} if cues else {}


def _metadata(model: Predictor) -> dict[str, str]:
    about = {
        "classes": list(model.class_values or model.classes),
        "multilabel": model.multilabel,
        "pixel_ranges": model.pixels.ranges,
    }
    return {name: json.dumps(value) for name, value in about.items()}


def _check_answers(content: bytes, model: Predictor, rule: DecisionRule) -> None:
    session, (tile, *_, photo) = Session(content), trial_pictures()
    for rgb in map(np.ascontiguousarray, (photo, tile, 0 * tile)):
        found = session.run({IMAGE: rgb})
        image = ImageContext(Picture(model.size.scale(rgb)), model.states)
        for name, expected in _answer(model, rule, model.encode(image)).items():
            if not np.allclose(found[name], expected, _TOLERANCE, _TOLERANCE, equal_nan=True):
                raise InputError(
                    f"The export was not written: on a trial picture, its {name} was "
                    f"{found[name]}, and predict's {expected}."
                )


def _check_operators(content: bytes) -> None:
    import onnx

    if len((model := onnx.ModelProto.FromString(content)).opset_import) > 1:
        raise InputError(f"This model's network runs only in ONNX Runtime. {_REMEDY}")
    onnx.checker.check_model(model)
