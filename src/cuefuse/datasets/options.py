"""The sections of a config that say how a data set is read and split."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from cuefuse.steps.validation import Section


def split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(split_commas)]


class Grouping(NamedTuple):
    """The settings `group_near_copies`, `group_folders` and `group_dicom`."""

    near_copies: bool = True
    folders: bool | None = None
    dicom: bool = True


class SplitSettings(Section):
    """How splits are drawn when the images bring none."""

    train: PositiveFloat = Field(0.7, description="Training images a class: a count or a fraction.")
    test: PositiveInt | None = Field(None, description="Most test images a class; else the rest.")
    folds: int | None = Field(None, ge=2, le=100, description="Instead, test on each fold in turn.")
    redraw: bool = Field(False, description="Draw them even if the images bring their own.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.train > 1 and not self.train.is_integer():
            raise ValueError(f"train is {self.train}: neither a count nor a fraction below 1.")
        if self.folds and self.model_fields_set & {"train", "test"}:
            raise ValueError("give folds, or train and test, not both.")
        return self


class LabelTableSettings(Section):
    """How a label table is read."""

    path: str = Field(
        "path", description="Heading of the paths; else a usual one, such as `file_name`."
    )
    label: str = Field(
        "label", description="Heading of the labels; else a usual one, such as `class`."
    )
    split: str = Field("split", description="Heading of the optional column of train, val, test.")
    group: str | None = Field(
        "group", description="Heading of the optional column of groups; `null` reads none."
    )
    headings: Names = Field([], description="The columns' names, for a list that has no headings.")
    folder: str | None = Field(None, description="Where paths start; else the table's folder.")
    sheet: str | None = Field(None, description="The workbook's sheet; else the open one.")
    multilabel: bool = Field(False, description="Allow a photo several labels, or none.")
    unannotated: Literal["refuse", "leave_out", "background"] = Field(
        "refuse", description="For the images of a COCO or CVAT file that have no annotation."
    )
    separator: str = Field(";", min_length=1, description="Divides a cell's labels if multi-label.")
    case: Literal["refuse", "merge", "distinct"] = Field(
        "refuse", description="For labels, or class folders, that differ in case or a stray mark."
    )
    encoding: str | None = Field(
        None, description="The text encoding, if not UTF-8, UTF-16 or Windows-1252."
    )
