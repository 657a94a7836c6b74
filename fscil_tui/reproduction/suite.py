"""A suite is a YAML file: labelled recipes, each with what its paper prints."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field, ValidationError

from fscil_tui.components import Settings, suggest
from fscil_tui.errors import InputError
from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.departures import departures, published_as
from fscil_tui.recipe.loading import bundled_names, load_recipe, locate
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.validation import problems_in
from fscil_tui.report.published.papers import published_row, published_rows
from fscil_tui.store.marks import is_variant

BUNDLED = Path(__file__).with_name("suites")

S = TypeVar("S", bound=Settings)
Percent = Annotated[float, Field(ge=0, le=100)]


class PaperNumbers(Settings):
    """The accuracies that a paper gives for a row. The last three are of the last session."""

    first: Percent | None = None
    mean: Percent | None = None
    last: Percent | None = None
    harmonic_mean: Percent | None = None
    novel_only: Percent | None = None


class _RowKeys(Settings):
    label: str = Field(min_length=1)
    recipe: str
    overrides: list[str] = Field(default=[])
    published: str | None = None  # a row of published.csv
    paper: PaperNumbers = PaperNumbers()  # further numbers, from the suite's source
    parts: list[str] | None = None  # the method's parts that are on, for an ablation table
    images: str = ""  # these two are plain words for the README, such as cropped
    backbone: str = ""


class _SuiteKeys(Settings):
    description: str
    source: str = ""
    note: str = ""
    rows: list[object] = Field(min_length=1)


@dataclass(frozen=True)
class SuiteRow:
    label: str
    reference: str
    overrides: list[str]
    recipe: Recipe
    paper: PaperNumbers
    sources: list[str]
    published_as: str | None
    parts: list[str] | None
    images: str
    backbone: str


@dataclass(frozen=True)
class Suite:
    """A suite's file, with its rows not yet checked."""

    path: Path
    description: str
    source: str
    note: str
    given_rows: list[object]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def reference(self) -> str:
        """The name or the path by which `fscil reproduce` finds the suite."""
        return self.name if self.path.parent == BUNDLED else str(self.path)

    def rows(self) -> list[SuiteRow]:
        """Validate the rows and resolve their recipes, which listing the suites does not need."""
        rows = []
        for number, given in enumerate(self.given_rows, 1):
            try:
                rows.append(self._resolve_row(_validated(_RowKeys, given)))
            except InputError as error:
                raise InputError(f"{self.path}: row {number}: {error}") from None
            if rows[-1].label in (row.label for row in rows[:-1]):
                raise InputError(f"{self.path}: row {number}: its label is an earlier row's")
        return rows

    def _resolve_row(self, row: _RowKeys) -> SuiteRow:
        is_bundled = row.recipe in bundled_names()
        reference = row.recipe if is_bundled else str(locate(row.recipe, self.path.parent))
        recipe = load_recipe(reference, row.overrides)
        numbers = row.paper.model_dump(exclude_none=True)
        sources = [self.source] if numbers and self.source else []
        if row.published:
            label = recipe.data.setting().label()
            if not (paper := published_row(label, row.published)):
                names = [each.name for each in published_rows() if each.dataset == label]
                hint = suggest(row.published, names) if names else "it has none"
                raise InputError(f"{label} has no published row of that name; {hint}")
            numbers = {"first": paper.first, "mean": paper.mean, "last": paper.last} | numbers
            sources.append(paper.source)
        return SuiteRow(
            row.label,
            reference,
            row.overrides,
            recipe,
            PaperNumbers(**numbers),
            sources,
            row.published or (None if is_variant(departures(recipe)) else published_as(recipe)),
            row.parts,
            row.images,
            row.backbone,
        )


def suite_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.yaml"))


def load_suite(reference: str) -> Suite:
    """Read a suite, by a bundled one's name or by the path of a file."""
    names = suite_names()
    path = BUNDLED / f"{reference}.yaml" if reference in names else Path(reference).expanduser()
    if not path.is_file():
        hint = suggest(reference, names)
        raise InputError(f"{reference!r} is neither a suite nor a file; {hint}")
    with path.open("rb") as file:
        values = yaml_text.parse(file.read(yaml_text.MAX_BYTES + 1), str(path))
    try:
        keys = _validated(_SuiteKeys, values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Suite(path, keys.description, keys.source, keys.note, keys.rows)


def _validated(model: type[S], values: object) -> S:
    if not isinstance(values, dict):
        raise InputError(f"should be a set of keys: {', '.join(model.model_fields)}")
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = problems_in(error, model, "")
        raise InputError("; ".join(f"{key}: {text}" for key, text in problems)) from None
