"""Steps under the keys that formats 1 to 3 gave them, from their nested settings."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cuefuse.config.registry import step_class
from cuefuse.config.step_table import StepTable
from cuefuse.errors import InputError
from cuefuse.hashing import digest
from cuefuse.steps.names import STEP_TYPES
from cuefuse.steps.step import source_digests

Json = dict[str, Any]

#: Keys named a step by its class, and these have moved since.
_CLASSES = STEP_TYPES | {
    "pretrained": "cuefuse.cues.pretrained:Pretrained",
    "network": "cuefuse.cues.tokens:Network",
    "patch_tokens": "cuefuse.cues.tokens:PatchTokens",
    "pooled_tokens": "cuefuse.cues.tokens:PooledTokens",
}
#: Settings that did not enter a key at these values.
_LEFT_OUT: Json = {"candidates": None, "within_cells": False, "symmetric": False}
_LEFT_OUT |= {"pooling": "sum", "upright": True, "loss": "hinge"}


@dataclass
class OldSteps:
    version: int
    step_versions: Mapping[str, int] = field(default_factory=dict)
    #: The keys that stored files give, by their settings as JSON. A user's step may have changed.
    known_keys: Mapping[str, str] = field(default_factory=dict)
    table: StepTable = field(default_factory=dict)

    def add(self, nested: Json) -> str:
        """Enter a step and its inputs in the table, and return its key."""
        inputs: list[str] = []

        def flat(value: Any) -> Any:
            if isinstance(value, dict) and "type" in value:
                inputs.append(self.add(value))
                return inputs[-1]
            return list(map(flat, value)) if isinstance(value, list) else value

        settings = {name: flat(value) for name, value in nested.items()}
        computed, code = self._key_and_code(settings)
        key = self.known_keys.get(json.dumps(nested), computed)
        entry = {"settings": settings, "inputs": inputs, "code": code if key == computed else ""}
        self.table.setdefault(key, entry | {"stored": None})
        return key

    def _key_and_code(self, settings: Json) -> tuple[str, str]:
        kind = settings["type"]
        module, _, name = str(_CLASSES.get(kind, kind)).partition(":")
        version, sources = self.step_versions.get(kind, 1), []
        if kind not in _CLASSES:
            with suppress(InputError):
                version, sources = step_class(kind).version, source_digests(step_class(kind))
        algorithm = name if self.version == 1 else [module, name, *sources]
        return digest(algorithm, version, _identity(settings)), digest(version, sources)


def _identity(settings: Json) -> Json:
    selected = {
        n: v for n, v in settings.items() if n != "type" and (n, v) not in _LEFT_OUT.items()
    }
    if "table_hash" in selected:
        selected["table"] = None
    if "model_hash" in selected:
        selected["model"] = selected["model_hash"] or selected["model"]
        selected["device"] = bool(selected["device"]) if settings["type"] == "network" else None
    return selected


def dictionaries(nested: Any) -> Iterator[Json]:
    """Yield the settings of the dictionaries in a step, inputs first."""
    if isinstance(nested, dict | list):
        for inner in nested.values() if isinstance(nested, dict) else nested:
            yield from dictionaries(inner)
    if isinstance(nested, dict) and {"cue", "samples", "images"} <= nested.keys():
        yield nested
