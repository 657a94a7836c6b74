"""The keys on which recipes disagree."""

from collections.abc import Sequence

from fscil_tui.recipe.layers import Tree, flatten
from fscil_tui.recipe.yaml_text import dump_inline

ABSENT = "-"


def differing_keys(trees: Sequence[Tree]) -> dict[str, list[str]]:
    """Map each key on which the recipes disagree to every recipe's value, as YAML text."""
    flats = [flatten(tree) for tree in trees]
    keys = dict.fromkeys(key for flat in flats for key in flat if key != "description")
    columns = {
        key: [dump_inline(flat[key]) if key in flat else ABSENT for flat in flats]
        for key in keys
        if len({repr(flat.get(key, ...)) for flat in flats}) > 1  # spelling a value is slow
    }
    return {key: values for key, values in columns.items() if len(set(values)) > 1}
