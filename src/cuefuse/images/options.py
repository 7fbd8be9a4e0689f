"""The section of a config that says how pixels are read."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from cuefuse.steps.validation import Section


def _listed(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else [value] if type(value) is int else value


class PixelSettings(Section):
    """How files other than ordinary 8-bit pictures are read. The model keeps these."""

    range: Annotated[tuple[float, float] | None, BeforeValidator(_listed)] = Field(
        None, description="The values of black and white; else found from the training images."
    )
    page: PositiveInt | None = Field(None, description="The page of a TIFF stack, from 1.")
    bands: Annotated[tuple[PositiveInt, ...] | None, BeforeValidator(_listed)] = Field(
        None, description="One band as grey, or three as RGB, from 1; or as many grey pages."
    )

    @model_validator(mode="after")
    def _makes_a_picture(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must run from the lower value to the higher.")
        if self.bands is not None and len(self.bands) not in (1, 3):
            raise ValueError(f"bands must name 1 or 3, not {len(self.bands)}.")
        return self
