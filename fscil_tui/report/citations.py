"""BibTeX for the methods, backbones and data sets behind a result.

Every .bib file in the package is read. Two comments precede each entry: the names that it is cited
for, and where its facts were read. A name is a published or reproduced row's, a recipe's KEY=VALUE,
or a kind of backbone.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fscil_tui.components import citation_key
from fscil_tui.data.source import facts_of
from fscil_tui.errors import InputError
from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.layers import Tree, flatten
from fscil_tui.recipe.loading import locate
from fscil_tui.recipe.stored import stored_layer
from fscil_tui.report.published.measured import bundled_rows
from fscil_tui.report.published.papers import published_rows
from fscil_tui.report.results.stored import named_results
from fscil_tui.report.rows import PublishedRow, Row
from fscil_tui.store.records import Result
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

log = logging.getLogger(__name__)

METHOD_KEYS = ("method.name", "incremental.name", "backbone.tuning.name")
# By a pattern of the backbone's name and weights.
BACKBONES = {
    "resnet": "ResNet",
    "resnet12": "TADAM",
    r"(?<![a-z])vit(?![a-z])|dinov2": "ViT",
    "augreg": "AugReg",
    "dinov2": "DINOv2",
    r"(?<![a-z])clip": "CLIP",
}


class Reference(NamedTuple):
    key: str
    names: list[str]
    text: str


def bibtex(store: Store, names: Sequence[str]) -> str:
    """Return the entries for these runs, sweeps, recipes and published rows, or else all."""
    entries = [entry for name in names for entry in _entries_of(store, name)]
    unique = {each.key: each for each in (entries if names else _references())}
    return "\n".join(f"{each.text}\n" for each in unique.values())


def method_keys(row: Row) -> list[str]:
    """Return the keys to cite after a row's name. A run's row called "Ours" gets none."""
    if isinstance(row, PublishedRow):
        return _bibtex_keys([row.method])
    if row.origin is None:
        return _bibtex_keys([row.reference.method] if row.reference else [row.label.head])
    if "ours" in re.findall(r"\w+", row.label.head.casefold()):
        return []
    run, result = row.origin.run, row.origin.result
    own = _plugin_entries(run, result, ("method", "incremental"))
    return [*_bibtex_keys(_method_names(_flat_recipe(run, result))), *(each.key for each in own)]


def setting_keys(rows: Sequence[Row]) -> list[str]:
    """Return the keys to cite for these rows' data sets and backbones, in a caption."""
    runs = [_flat_recipe(row.origin.run) for row in rows if row.origin]
    data = runs or [{"data.name": row.setting.dataset} for row in rows]
    names = [name for each in data for name in _data_names(each)]
    keys = _bibtex_keys([*names, *(name for each in runs for name in _backbone_names(each))])
    own = (_plugin_entries(o.run, None, ("data", "backbone")) for r in rows for o in r.origins[:1])
    return list(dict.fromkeys([*keys, *(each.key for entries in own for each in entries)]))


def _entries_of(store: Store, reference: str) -> list[Reference]:
    rows = {row.name.casefold(): row.name for row in published_rows()}
    try:
        named = named_results(store, [reference])
        results = [(run, run.result(n) if n else None) for run, n in named]
    except InputError as error:
        if name := rows.get(reference.casefold()):
            if not (entries := _cited([name])):
                log.warning("there is no entry for %s, since its paper was not confirmed", name)
            return entries
        try:
            path = locate(reference)
        except InputError:
            message = f"{reference!r} is no recipe and no published row, and {error}"
            raise InputError(message) from None
        return _recipe_entries([flatten(stored_layer(path).values)])
    own = (entry for each in results for entry in _plugin_entries(*each, REGISTRIES))
    # A table of these results may also cite the bundled rows on the same data sets.
    datasets = {run.info().setting.dataset for run, _ in results}
    others = [row for row in bundled_rows() if row.setting.dataset in datasets]
    keys = {*(key for row in others for key in method_keys(row)), *setting_keys(others)}
    beside = (each for each in _references() if each.key in keys)
    return [*_recipe_entries([_flat_recipe(*each) for each in results]), *own, *beside]


def _recipe_entries(recipes: Sequence[Tree]) -> list[Reference]:
    kinds = (_method_names, _backbone_names, _data_names)
    return _cited(name for names_in in kinds for values in recipes for name in names_in(values))


def _plugin_entries(run: Run, result: Result | None, sections: Iterable[str]) -> list[Reference]:
    """Return the `citation` that each section's plug-in gave, without loading any."""
    texts = run.info().citations | ({"incremental": result.citation} if result else {})
    entries = (texts.get(section) or "" for section in sections)
    return [Reference(key, [], text) for text in entries if (key := citation_key(text))]


def _flat_recipe(run: Run, result: Result | None = None) -> Tree:
    """Return a run's recipe by dotted key, with the result's classifier, loading no plug-in."""
    values = flatten(stored_layer(run.recipe_file).values)
    return values | {"incremental.name": result.incremental["name"]} if result else values


def _method_names(values: Tree) -> list[str]:
    names = [f"{key}={values.get(key)}" for key in METHOD_KEYS]
    # Class means on a frozen ViT are SimpleCIL, from APER's paper.
    is_plain = names[:2] == ["method.name=frozen", "incremental.name=class_mean"]
    return ["method.name=aper", *names] if is_plain and "ViT" in _backbone_names(values) else names


def _backbone_names(values: Tree) -> list[str]:
    name, weights = values.get("backbone.name"), Path(str(values.get("backbone.weights"))).name
    kinds = [kind for form, kind in BACKBONES.items() if re.search(form, f"{name} {weights}", re.I)]
    return [*kinds, f"backbone.name={name}"]


def _data_names(values: Tree) -> list[str]:
    used = (str(values.get(key)) for key in ("data.name", "data.sessions_from"))
    papers = {name: facts.protocol_from if (facts := facts_of(name)) else () for name in used}
    return [each for name in papers for each in (f"data.name={name}", *papers[name])]


def _bibtex_keys(names: Iterable[str]) -> list[str]:
    return [each.key for each in _cited(names)]


def _cited(names: Iterable[str]) -> list[Reference]:
    """Return the bibliography entries that go with these names, each once."""
    found = (each for name in names for each in _references() if name in each.names)
    return list({each.key: each for each in found}.values())


@cache
def _references() -> list[Reference]:
    files = sorted(Path(__file__).parents[1].rglob("*.bib"))
    text = "".join(file.read_text(encoding="utf-8") for file in files)
    blocks = re.findall(r"(?m)^% names: (.*)\n% source: .*\n(@\w+\{(.*),\n(?:.+\n)*?\})$", text)
    return [Reference(key, names.split("; "), entry) for names, entry, key in blocks]
