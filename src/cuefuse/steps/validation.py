"""Checking settings, with messages for users."""

import typing
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from cuefuse.errors import InputError, UnavailableError, unknown

Model = typing.TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """A part of a config."""

    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, defer_build=True, allow_inf_nan=False
    )


def validated(model: type[Model], values: Any, where: str = "") -> Model:
    """Check settings against a model, and word the first fault as one sentence."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        if isinstance(cause := faults[0].get("ctx", {}).get("error"), UnavailableError):
            raise cause from None
        raise InputError(_sentence(model, faults, where)) from error


def _sentence(model: type[BaseModel], faults: list[Any], where: str) -> str:
    fault = faults[0]
    path: list[str] = []
    for part in fault["loc"]:
        # Locations also name the branches of unions, which mean nothing to a user.
        if fault["type"] == "extra_forbidden" and len(path) == len(fault["loc"]) - 1:
            prefix = ".".join(filter(None, [where, *path]))
            error = unknown("setting", part, model.model_fields)
            return f"{prefix}: {error}" if prefix else str(error)
        field = model.model_fields.get(part)
        if field is None and fault["type"] != "extra_forbidden":
            break
        path.append(str(part))
        model = (field and _section(field.annotation)) or model
    key = ".".join(filter(None, [where, *path])) or "settings"
    if fault["type"] == "missing":
        return f"{key} is required."
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}"
    alike = [f["msg"] for f in faults if list(f["loc"][: len(path)]) == path]
    wanted = " or ".join(dict.fromkeys(text.removeprefix("Input should be ") for text in alike))
    return f"{key}: {fault['input']!r} is not allowed; expected {wanted}."


def _section(annotation: Any) -> type[BaseModel] | None:
    is_class = typing.get_origin(annotation) is None and isinstance(annotation, type)
    if is_class and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section, typing.get_args(annotation))), None)
