"""Prints the configuration reference: `python docs/reference.py > docs/configuration.md`."""

import inspect
import json
import typing
from collections.abc import Iterator

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from cuefuse.config import schema
from cuefuse.config.registry import step_class
from cuefuse.steps.names import STEP_TYPES

SECTIONS = {
    "Top level": schema.Settings,
    "`split`": schema.SplitSettings,
    "`pixels`": schema.PixelSettings,
    "`table`": schema.LabelTableSettings,
    "`experiments.NAME`": schema.ExperimentSettings,
    "`tables.NAME`": schema.Table,
    "`tables.NAME.rows`": schema.Row,
    "`tables.NAME.cited`": schema.Citation,
    "`claims`": schema.Claim,
    "`figures.NAME`": schema.Figure,
    "`locations.NAME`": schema.Locations,
}
INTRODUCTION = """# Configuration reference

Every key, with its default. [config/README.md](../config/README.md) shows how configs are written
and combined. `python docs/reference.py` prints this page from the code."""


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if isinstance(field.default, BaseModel) else f"`{json.dumps(field.default)}`"


def choices(annotation: object) -> list[str]:
    if typing.get_origin(annotation) is typing.Literal:
        return [f"`{value}`" for value in typing.get_args(annotation)]
    return [value for part in typing.get_args(annotation) for value in choices(part)]


def section(heading: str, model: type[BaseModel], remark: str = "") -> Iterator[str]:
    yield f"\n{heading}\n\n{inspect.getdoc(model)}{remark}\n"
    yield "| Key | Default | Meaning |\n|---|---|---|"
    for name, field in model.model_fields.items():
        allowed = f" ({', '.join(choices(field.annotation))})" if choices(field.annotation) else ""
        yield f"| `{name}` | {default(field)} | {field.description}{allowed} |"


def page() -> str:
    lines = [INTRODUCTION]
    for heading, model in SECTIONS.items():
        lines += section(f"## {heading}", model)
    lines.append("\n## Step types")
    for name in STEP_TYPES:
        lines += section(f"### `{name}`", step_class(name), f" Result: {step_class(name).gives}.")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
