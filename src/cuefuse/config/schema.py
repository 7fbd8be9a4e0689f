"""Every key of a configuration. Steps define their own settings, beside their code."""

import re
from collections.abc import Collection, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from cuefuse.datasets.objects import ANNOTATED
from cuefuse.datasets.options import (
    Grouping,
    LabelTableSettings,
    Names,
    SplitSettings,
    split_commas,
)
from cuefuse.datasets.published import PUBLISHED
from cuefuse.images.rasters import PixelSettings
from cuefuse.steps.validation import Section
from cuefuse.text import for_snakemake

DATASETS = tuple(PUBLISHED)


def _file_name(name: str) -> str:
    if not name.strip() or name[0] in "._" or set(name) & set("/\0") or len(name) > 100:
        raise ValueError(f"'{name}' must be a short file name without / or a first . or _")
    if name != for_snakemake(name):
        raise ValueError(f"'{name}' must be a short file name without \\ {{ }} or <word>")
    if name.lower() == "reference":
        raise ValueError("'reference' holds the published tables; choose another name.")
    return name


def _with_a_group(pattern: bool | str) -> bool | str:
    try:
        if isinstance(pattern, str) and not re.compile(pattern).groups:
            raise ValueError("the pattern needs brackets around the class, as in '_(.+)$'.")
    except re.error as error:
        raise ValueError(f"'{pattern}' is no regular expression: {error}.") from error
    return pattern


def _known_dataset(name: str) -> str:
    if name.lower() not in DATASETS:
        raise ValueError(f"unknown data set '{name}'. Allowed: {', '.join(DATASETS)}.")
    return name.lower()


def _without_nulls(entries: Any) -> Any:
    if isinstance(entries, dict):
        return {name: entry for name, entry in entries.items() if entry is not None}
    return {} if entries is None else entries


_WITHOUT_NULLS = BeforeValidator(_without_nulls)
_DROPPED = "See below. `null` drops an inherited one."
DatasetName = Annotated[str, AfterValidator(_known_dataset)]
DatasetNames = Annotated[list[DatasetName], BeforeValidator(split_commas)]
FileName = Annotated[str, AfterValidator(_file_name)]
Side = Annotated[int, Field(ge=32, le=4096)]
Values = Annotated[list[Any], Field(min_length=1)]


class ExperimentSettings(Section):
    """Channels and a classifier."""

    channels: list[Any] = Field([], description="Steps that give vectors or kernels.")
    among: Names = Field(
        [],
        description="Instead, experiments for cross-validation to choose among, the safest first.",
    )
    classifier: dict[str, Any] = Field({}, description="Amends the run's; a `type` replaces it.")
    set: dict[str, Any] = Field({}, description="`STEP.SETTING: value`, for this experiment alone.")
    sweep: dict[str, Values] = Field(
        {}, description="`STEP.SETTING: [values]`: one experiment for each, named `NAME@value`."
    )
    choose: dict[str, Values] = Field(
        {}, description="`STEP.SETTING: [values]`: cross-validation picks one."
    )
    tolerance: NonNegativeFloat | None = Field(
        None, description="With `choose`: the shortest vector that loses at most this many points."
    )
    against: str | None = Field(
        None, description="With `tolerance`: the experiment to count from; else the best value."
    )
    subsample: PositiveInt | None = Field(
        None, description="With `choose` or `among`: compare on about this many training images."
    )
    with_tiles: str | None = Field(
        None,
        description="Under `tiles`, an experiment that takes its place if cross-validation finds "
        "that one better. It runs on its own only if `only` names it.",
    )
    image_size: Side | None = Field(None, description="Replaces the run's `image_size`.")
    datasets: DatasetNames | None = Field(
        None, description="Of the published data sets, run on these only."
    )

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if bool(self.channels) == bool(self.among):
            raise ValueError("give channels, or else `among`.")
        if self.among and (self.classifier or self.set or self.sweep or self.choose):
            raise ValueError("`among` takes no classifier, set, sweep or choose.")
        is_sampled_idly = self.subsample and not self.among
        if not self.choose and (self.tolerance is not None or self.against or is_sampled_idly):
            raise ValueError("tolerance, against and subsample need `choose`.")
        return self


class Row(Section):
    """An experiment's rows in a table."""

    experiment: str = Field(description="The experiment's name.")
    label: str | None = Field(None, description="What to call it; else its name.")
    paper: dict[DatasetName, float | None] = Field(
        {}, description="A row for each data set here, with the published percentage or `null`."
    )
    classes: dict[str, float | None] = Field(
        {}, description="A further row for each class here, with the published percentage."
    )
    ours: bool = Field(False, description="Set the row apart, as not in the paper's settings.")
    cells: list[str] | None = Field(
        None, description="What the LaTeX fragment has under `columns`; else the label."
    )
    weights: dict[DatasetName, dict[str, float]] = Field(
        {}, description="Published fractions of the channels, in order; a note adds the tuned ones."
    )


class Citation(Section):
    """A score that a paper quotes from elsewhere."""

    score: float = Field(description="The percentage.")
    size: PositiveInt | None = Field(None, description="The length of its vectors.")
    source: str = Field(description="Whose it is.")


class Table(Section):
    """A list of experiments, written as CSV, Markdown and LaTeX."""

    title: str = Field(description="The caption.")
    metric: Literal["accuracy", "mean_class_accuracy"] = Field(
        "mean_class_accuracy", description="For single-label sets; multi-label ones use `map`."
    )
    contest: bool = Field(
        False,
        description="Add each model's size and speed, and whether its interval beats the paper.",
    )
    rows: list[Row] = Field(min_length=1, description="In order. They replace any inherited ones.")
    add_rows: list[Row] = Field(
        [],
        description="Rows to follow the inherited ones. Without a `paper`, one is marked as ours, "
        "and has the table's data sets.",
    )
    cited: dict[DatasetName, Citation] = Field(
        {}, description="The best earlier score on each data set, as the paper cites it."
    )
    notes: dict[DatasetName, str] = Field({}, description="A remark on a data set's rows.")
    columns: list[str] = Field(
        ["Method"], min_length=1, description="The LaTeX fragment's first headings."
    )
    across: Literal["datasets", "methods", "classes"] | None = Field(
        "datasets", description="What the fragment sets side by side; `null` stacks the data sets."
    )
    sizes: bool = Field(True, description="Whether the fragment gives the vectors' lengths.")

    @model_validator(mode="after")
    def _with_added_rows(self) -> Self:
        unprinted = {name: None for row in self.rows for name in row.paper}
        for row in self.add_rows:
            given = row.model_dump(exclude_unset=True)
            self.rows.append(
                row if row.paper else Row(**{"ours": True, "paper": unprinted} | given)
            )
        self.add_rows.clear()
        return self

    @model_validator(mode="after")
    def _one_cell_a_column(self) -> Self:
        for row in self.rows:
            if row.cells and len(row.cells) != len(self.columns):
                raise ValueError(f"'{row.experiment}' needs a cell for each of {self.columns}.")
        return self


class Claim(Section):
    """A statement that one experiment leads another, judged in `claims.md`."""

    text: str = Field(description="The statement.")
    experiment: str = Field(description="The experiment that should lead.")
    over: str | None = Field(None, description="The other one; not needed for `zeros`.")
    by: float = Field(0, description="The least lead claimed; -1 for 'loses at most a point'.")
    measure: Literal["score", "speed", "zeros"] = Field(
        "score",
        description="Points; or times as fast to compress; or percent of the weights that are 0.",
    )
    datasets: DatasetNames | None = Field(None, description="Where it is claimed; else everywhere.")
    ours: bool = Field(False, description="Set it apart, as not the paper's own.")

    @model_validator(mode="after")
    def _has_a_rival(self) -> Self:
        if self.over is None and self.measure != "zeros":
            raise ValueError("a claim needs `over`, the experiment that should trail.")
        return self

    @property
    def experiments(self) -> list[str]:
        return [self.experiment, *filter(None, [self.over])]


class Figure(Section):
    """A plot, written as PNG and PDF."""

    title: str = Field(description="The heading.")
    kind: Literal["bars", "size", "cost", "weights"] = Field(
        description="Scores with their intervals; score against vector size or against time; or an "
        "LRFF experiment's weights."
    )
    experiments: dict[str, str] = Field(
        min_length=1, description="`label: experiment`. A swept experiment is a curve."
    )
    datasets: DatasetNames | None = Field(None, description="Plot these data sets only.")

    def plotted(self, experiments: Iterable[str]) -> list[str]:
        """Return the experiments that it names, by themselves or by their sweep."""
        named = set(self.experiments.values())
        return [name for name in experiments if named & {name, name.rpartition("@")[0]}]


class Locations(Section):
    """A table of how well experiments find VOC's objects, written as CSV and Markdown."""

    title: str = Field(description="The caption.")
    method: Literal["evidence", "windows", "kernel_windows"] = Field(
        description="Boxes as `locate` finds them, or by the experiment's pyramid inside a window, "
        "trained on boxes: under a linear SVM, or the intersection kernel."
    )
    experiments: dict[str, str] = Field(min_length=1, description="`label: experiment`.")

    def among(self, datasets: Iterable[str]) -> list[str]:
        """Return the data sets that have boxes."""
        return [name for name in datasets if name in ANNOTATED]


class Settings(Section):
    """A whole run."""

    name: FileName = Field(description="The run writes `results/NAME/`.")
    extends: Names = Field([], description="Configs that this one amends: names or paths.")
    images: str | None = Field(None, description="Class folders or a label table; else the demo.")
    table: LabelTableSettings = Field(LabelTableSettings(), description="See below.")
    corrections: str | None = Field(
        None, description="A table of `path,label` laid over the labels; an empty label drops one."
    )
    one_class: bool | str = Field(
        False,
        description="Train on good examples alone; or name the good class, to test on others.",
    )
    class_depth: NonNegativeInt | None = Field(
        None, description="How many folders down the classes lie; else the layout tells."
    )
    class_in_name: Annotated[bool | str, AfterValidator(_with_a_group)] = Field(
        False,
        description="Take the class from each file's name: what stands before its last number, or "
        "else the first group of this regular expression.",
    )
    exclude: Names = Field([], description="Patterns of files or folders to leave out: `*_mask.*`.")
    pixels: PixelSettings = Field(PixelSettings(), description="See below.")
    group_near_copies: bool = Field(
        True, description="Find near copies by their names and pixels, and group them."
    )
    group_folders: bool | None = Field(
        None,
        description="Take folders that are no classes for specimens; else their layout decides.",
    )
    group_dicom: bool = Field(True, description="Group DICOM files by patient, or else by study.")
    data: str | None = Field(None, description="The folder that holds the published data sets.")
    datasets: DatasetNames = Field([], description="The published data sets to run on.")
    download_from: str = Field("", description="An address that serves copies of the archives.")
    w2c: str | None = Field(
        None, description="Path of `w2c.mat`; `auto` takes `colornames/w2c.mat` in `data` if there."
    )
    skip_unreadable: bool = Field(False, description="List broken images and go on without them.")
    min_class_size: PositiveInt = Field(1, description="Drop classes with fewer images.")
    image_size: Side = Field(
        400,
        description="Images are scaled to this long side, in pixels, but are not shrunk below "
        "what a network sees.",
    )
    tiles: bool | None = Field(
        None,
        description="Whether experiments try their `with_tiles`; else they do on large images that "
        "are grey or much alike.",
    )
    enlarge: bool = Field(True, description="Whether smaller images grow to `image_size`.")
    mirror: bool = Field(False, description="Also train on each training image's mirror image.")
    splits: int | None = Field(
        None, ge=1, le=100, description="How many splits; else all given ones, or five drawn."
    )
    split: SplitSettings | None = Field(None, description="See below.")
    seed: int = Field(0, ge=0, description="Seeds the splits and the inner folds.")
    inner_folds: int = Field(
        3, ge=2, description="Folds within a training set, to choose settings."
    )
    score_on: Literal["test", "validation"] = Field(
        "test", description="`validation` scores the inner folds instead, and opens no test image."
    )
    steps: dict[str, dict[str, Any]] = Field({}, description="Named steps.")
    classifier: dict[str, Any] = Field({"type": "svm"}, description="The experiments' default.")
    experiments: dict[str, ExperimentSettings] = Field(min_length=1, description="See below.")
    only: Names | None = Field(None, description="Run these experiments only.")
    main: str | None = Field(
        None,
        description="The experiment that the report examines and that is saved; else the last.",
    )
    save_model: Literal["all", "split1"] | None = Field(
        None, description="Write `model.cuefuse`, trained on all images or on the first split's."
    )
    freeze_dictionaries: bool = Field(
        False, description="Keep the dictionaries of this name's last run when images are added."
    )
    per_dataset: dict[DatasetName, dict[str, Any]] = Field(
        {}, description="Amendments for one published data set."
    )
    baseline: str | None = Field(None, description="Compare every experiment with this one.")
    compare: list[tuple[str, str]] = Field([], description="Further pairs to compare.")
    claims: list[Claim] = Field([], description="See below.")
    adaptations: dict[str, str] = Field(
        {},
        description="`TYPE: text` or `TYPE.SETTING: text`, for what the paper does not mention. A "
        "paper's row that uses such a step, or turns such a setting on, is marked as adapted.",
    )
    tables: Annotated[dict[FileName, Table], _WITHOUT_NULLS] = Field({}, description=_DROPPED)
    figures: Annotated[dict[FileName, Figure], _WITHOUT_NULLS] = Field({}, description=_DROPPED)
    locations: Annotated[dict[FileName, Locations], _WITHOUT_NULLS] = Field(
        {}, description=_DROPPED
    )
    shard_size: PositiveInt | None = Field(
        None, description="Most images a job describes, roughly; else jobs are sized by their work."
    )
    keep_descriptors: Literal["auto"] | bool | Names = Field(
        "auto",
        description="The cues whose descriptors are stored: their steps' names, `true` for all, "
        "`false` for none, or those of at most 500 MB each, and a network's if several jobs "
        "read it. Results are the same.",
    )

    @model_validator(mode="after")
    def _locations_fit(self) -> Self:
        if self.locations and (self.images or not set(self.datasets) & set(ANNOTATED)):
            raise ValueError(f"`locations` needs a data set with boxes: {', '.join(ANNOTATED)}.")
        taken = {*self.tables, "summary", "suspects", "by_column", "differences", "compression"}
        for name in taken.intersection(self.locations):
            raise ValueError(f"locations.{name}: another table has that name.")
        return self

    @property
    def grouping(self) -> Grouping:
        return Grouping(self.group_near_copies, self.group_folders, self.group_dicom)

    @property
    def scores_by_column(self) -> bool:
        return bool(self.images) and "by_column" not in self.tables

    @property
    def lists_suspects(self) -> bool:
        return bool(self.save_model and self.images) and "suspects" not in self.tables

    def located(self, dataset: str) -> set[tuple[str, str]]:
        """Return each experiment that looks for a data set's objects, with its method."""
        tables = (table for table in self.locations.values() if table.among([dataset]))
        return {(name, table.method) for table in tables for name in table.experiments.values()}

    def pairs_to_compare(self, experiments: Collection[str]) -> list[tuple[str, str]]:
        pairs = [
            (name, self.baseline) for name in experiments if self.baseline and name != self.baseline
        ]
        pairs += self.compare
        pairs += [(c.experiment, c.over) for c in self.claims if c.over and c.measure == "score"]
        return [pair for pair in dict.fromkeys(pairs) if set(pair) <= {*experiments}]

    def timed_experiments(self) -> set[str]:
        """Return the experiments whose cost a table or a figure shows."""
        benchmarks = (table for table in self.tables.values() if table.contest)
        costs = (figure for figure in self.figures.values() if figure.kind == "cost")
        names = {row.experiment for table in benchmarks for row in table.rows}
        return names.union(*(figure.experiments.values() for figure in costs))
