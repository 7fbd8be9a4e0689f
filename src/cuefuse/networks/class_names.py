"""How well an image matches each class's name, by SigLIP's text tower."""

import re
from typing import Any

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError
from cuefuse.graphs.runtime import Session
from cuefuse.networks import hub
from cuefuse.networks.architectures import by_any_name, text_graph, tower_config
from cuefuse.networks.backbone import Converted
from cuefuse.networks.tokens import ClassToken, without_place
from cuefuse.steps.attribution import Placed
from cuefuse.steps.costs import Cost
from cuefuse.steps.roles import ImageContext, Vectors
from cuefuse.steps.step import ArraySpec, State


class ClassNames(Converted, Vectors):
    """The cosine between an image and a sentence for each class. Must be one of the named steps."""

    signed = gives_class_scores = is_traced = True

    image: ClassToken = Field(description="A SigLIP's vector of the image.")
    prompt: str = Field(
        "this is a photo of {}.", pattern=r"\{\}", description="A name takes the place of `{}`."
    )
    classes: tuple[str, ...] = Field((), description="Filled in from the data set.")

    @property
    def meaning(self) -> str:
        return "how well the classes' names describe the image"

    @property
    def length(self) -> int:
        return len(self.classes)

    def convert(self) -> State:
        from safetensors import safe_open

        model, revision = self.image.network.model, self.image.network.revision
        if not self.classes:
            raise InputError("A step of type class_names must have its own name under `steps`.")
        if not (config := tower_config(hub.read_config(model, revision)[0], "text")):
            raise InputError(f"'{model}' cannot read classes' names. Use a SigLIP.")
        path = hub.fetch(model, revision, "model.safetensors")
        with hub.naming_faults(model), safe_open(path, "np") as file:
            session = Session(text_graph(config, by_any_name(file.keys(), file.get_tensor)))
            # The whole table takes 790 MB.
            table = file.get_slice("text_model.embeddings.token_embedding.weight")
            texts = []
            for text in self._tokenised(config.get("max_position_embeddings", 64)):
                embedded = np.concatenate([table[n : n + 1] for n in text.ids], dtype=np.float32)
                texts.append(session.run({"embeddings": embedded[None]})["vector"].ravel())
        return {"texts": np.array(texts) / np.linalg.norm(texts, axis=1, keepdims=True)}

    def _tokenised(self, length: int) -> list[Any]:
        from tokenizers import Tokenizer

        network = self.image.network
        file = hub.fetch(network.model, network.revision, "tokenizer.json")
        tokenizer = Tokenizer.from_file(str(file))
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(length=length, pad_id=(tokenizer.padding or {}).get("pad_id", 0))
        return [tokenizer.encode(self.prompt.replace("{}", as_words(c))) for c in self.classes]

    def apply(self, image: ImageContext) -> np.ndarray:
        return image.state(self)["texts"] @ image.output(self.image)

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        return without_place(image, attribution)

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return {"texts": ArraySpec((n_classes, self.image.length), np.float32)}

    def conversion_cost(self) -> Cost:
        cost = super().conversion_cost()
        return cost._replace(seconds=cost.seconds + len(self.classes))


def as_words(name: str) -> str:
    """Turn a folder's name, such as `03_AnnualCrop`, into the lower-case words that SigLIP saw."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_\W]+", " ", name).lower()
    return " ".join(re.sub(r"^\s*\d+ (?=\D)", "", spaced).split())
