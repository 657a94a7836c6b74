"""BibTeX for the methods, backbones and data sets behind a result.

Every .bib file in the package is read. Two comments precede each entry: the names that it is cited
for, and where its facts were read. A name is a published row's, a recipe's KEY=VALUE, or a kind of
backbone.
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
from fscil_tui.report.published.measured import reproduced_rows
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
    """An entry of a .bib file."""

    key: str
    names: list[str]
    text: str


def bibtex(store: Store, words: Sequence[str]) -> str:
    """The entries for these runs, sweeps, recipes and published rows. With none, all entries."""
    entries = [entry for word in words for entry in _entries_of(store, word)]
    unique = {each.key: each for each in (entries if words else _references())}
    return "\n".join(f"{each.text}\n" for each in unique.values())


def method_keys(row: Row) -> list[str]:
    """The keys to cite after a row's name. One that is called "Ours" is nobody else's."""
    if isinstance(row, PublishedRow):
        return _keys([row.method])
    if row.origin is None:
        return _keys([row.reference.method] if row.reference else [row.label.head])
    if "ours" in re.findall(r"\w+", row.label.head.casefold()):
        return []
    run, result = row.origin.run, row.origin.result
    own = _plugin_entries(run, result, ("method", "incremental"))
    return [*_keys(_method_names(_values(run, result))), *(each.key for each in own)]


def setting_keys(rows: Sequence[Row]) -> list[str]:
    """The keys of these rows' data sets and backbones, for a caption."""
    runs = [_values(row.origin.run) for row in rows if row.origin]
    data = runs or [{"data.name": row.setting.dataset} for row in rows]
    names = [name for each in data for name in _data_names(each)]
    keys = _keys([*names, *(name for each in runs for name in _backbone_names(each))])
    own = (_plugin_entries(o.run, None, ("data", "backbone")) for r in rows for o in r.origins[:1])
    return list(dict.fromkeys([*keys, *(each.key for entries in own for each in entries)]))


def _entries_of(store: Store, word: str) -> list[Reference]:
    rows = {row.name.casefold(): row.name for row in published_rows()}
    try:
        results = [(run, run.result(n) if n else None) for run, n in named_results(store, [word])]
    except InputError as error:
        if name := rows.get(word.casefold()):
            if not (entries := _cited([name])):
                log.warning("there is no entry for %s, since its paper was not confirmed", name)
            return entries
        try:
            path = locate(word)
        except InputError:
            raise InputError(f"{word!r} is no recipe and no published row, and {error}") from None
        return _of_recipes([flatten(stored_layer(path).values)])
    own = (entry for each in results for entry in _plugin_entries(*each, REGISTRIES))
    # All that a table of theirs may cite: its other rows are on the same data sets.
    datasets = {run.info().setting.dataset for run, _ in results}
    others = [
        row for row in (*published_rows(), *reproduced_rows()) if row.setting.dataset in datasets
    ]
    keys = {*(key for row in others for key in method_keys(row)), *setting_keys(others)}
    beside = (each for each in _references() if each.key in keys)
    return [*_of_recipes([_values(*each) for each in results]), *own, *beside]


def _of_recipes(recipes: Sequence[Tree]) -> list[Reference]:
    kinds = (_method_names, _backbone_names, _data_names)
    return _cited(name for names_in in kinds for values in recipes for name in names_in(values))


def _plugin_entries(run: Run, result: Result | None, sections: Iterable[str]) -> list[Reference]:
    """What the plug-ins of these sections gave as their `citation`. None of them is loaded."""
    texts = run.info().citations | ({"incremental": result.citation} if result else {})
    entries = (texts.get(section) or "" for section in sections)
    return [Reference(key, [], text) for text in entries if (key := citation_key(text))]


def _values(run: Run, result: Result | None = None) -> Tree:
    """Its recipe by dotted key, with the result's classifier. No plug-in is loaded."""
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


def _keys(names: Iterable[str]) -> list[str]:
    return [each.key for each in _cited(names)]


def _cited(names: Iterable[str]) -> list[Reference]:
    found = (each for name in names for each in _references() if name in each.names)
    return list({each.key: each for each in found}.values())


@cache
def _references() -> list[Reference]:
    files = sorted(Path(__file__).parents[1].rglob("*.bib"))
    text = "".join(file.read_text(encoding="utf-8") for file in files)
    blocks = re.findall(r"(?m)^% names: (.*)\n% source: .*\n(@\w+\{(.*),\n(?:.+\n)*?\})$", text)
    return [Reference(key, names.split("; "), entry) for names, entry, key in blocks]
