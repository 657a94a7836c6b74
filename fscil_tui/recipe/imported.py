"""The recipe of imported features, which have no data, backbone or training of ours."""

from pydantic import SerializeAsAny

from fscil_tui.classifiers import Classifier
from fscil_tui.components import Settings
from fscil_tui.errors import InputError
from fscil_tui.recipe.layers import Layer, merge
from fscil_tui.recipe.validation import Problem, build_component, refuse


class ImportedRecipe(Settings):
    """A recipe that has only the sessions' settings."""

    method: str  # which made the features, and the head beside them if there is one
    parts: list[str]
    incremental: SerializeAsAny[Classifier]

    def part_names(self) -> list[str]:
        return self.parts


def imported_recipe(stored: Layer, changes: Layer, dataset: str) -> ImportedRecipe:
    layers, values = [stored, changes], merge(stored.values, changes.values)
    problems: list[Problem] = []
    classifier = build_component(
        "incremental", values.get("incremental"), layers, problems, dataset=dataset
    )
    refuse(problems, layers)
    try:
        recipe = ImportedRecipe.model_validate(values | {"incremental": classifier})
    except ValueError:
        raise InputError(f"{stored.origin} is damaged; import the features again") from None
    try:
        recipe.incremental.check_method(recipe.method, recipe.parts)
    except ValueError as error:
        raise InputError(str(error)) from None
    return recipe
