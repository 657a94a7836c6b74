"""The recipe keys of listed runs: their values, and which of them tell the runs apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

from rich.cells import cell_len

from fscil_tui.errors import InputError
from fscil_tui.store.listing import Listing
from fscil_tui.store.sweeps import by_key, is_named_by_sweep

MOST_KEYS = 16
WIDEST, NARROWEST_OTHERS = 24, 14  # of a key's column, and of the one for the other keys
USUAL_SECTION = "train."  # `lr` means train.lr, whatever else has a rate
Values = Mapping[str, Hashable]


class ShownKey(NamedTuple):
    key: str
    title: str  # its shortest form that a filter takes
    is_needed: bool  # without it, two runs would look alike
    usual: Mapping[Hashable, Hashable]  # by data set and method: the commonest untyped value

    def departure(self, run: Listing) -> str:
        """Return KEY=VALUE, or nothing if the value is the usual one or a sweep named the run."""
        usual = self.usual.get(_data_and_method(run), ...)
        value = settings_of(run).get(self.key, usual)
        is_omitted = value == usual or is_named_by_sweep(run.run.name)
        return "" if is_omitted else f"{self.title}={value_text(value)}"


class SettingColumn(NamedTuple):
    """A column of a list of runs, for one recipe key or for all the remaining ones."""

    title: str
    cell: Callable[[Listing], str]
    width: int
    key: str | None = None
    is_needed: bool = True


def settings_of(run: Listing) -> Values:
    """Return a run's recipe by dotted key, or nothing if it is damaged."""
    return _read(run.run.recipe_file, run.created)


def is_spelled(value: object, text: str) -> bool:
    """Whether `text` spells the value, such as `5e-4` for 0.0005. Case does not count."""
    with suppress(InputError):
        if _parse_section(f"value: {text}".encode()) == {"value": value}:
            return True
    return value_text(value).casefold() == text.casefold()


def known_keys(runs: Iterable[Listing]) -> list[str]:
    return sorted(set[str]().union(*map(settings_of, runs)))


def keys_meant(word: str, keys: Collection[str]) -> list[str]:
    """List the keys that equal `word` or end in it, preferring an exact match."""
    ending_so = [key for key in keys if word.casefold() in _short_forms(key.casefold())]
    exact = [key for key in ending_so if key in (word, USUAL_SECTION + word)]
    return exact[:1] or ending_so


def value_text(value: object) -> str:
    """Spell a value as it is typed after KEY=, but without spaces or quotes."""
    if isinstance(value, tuple):
        return f"[{','.join(map(value_text, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return " ".join(str(value).split()) if isinstance(value, str) else str(value).removesuffix(".0")


def shown_keys(
    runs: Sequence[Listing], asked: Sequence[str], every: Iterable[Listing]
) -> list[ShownKey]:
    """Choose the columns for a list of runs: the `asked` keys, then those in which they differ.

    Runs of another data set or method differ in many keys, and those two columns already tell them
    apart. Each next key is the one that separates the most runs which still look alike.
    A sweep's runs go by their values anyway. A title is unambiguous among `every` run's keys.
    """
    runs = [run for run in runs if not is_named_by_sweep(run.run.name)]
    by_kind: dict[Hashable, list[Values]] = defaultdict(list)
    for run in runs:
        by_kind[_data_and_method(run)].append(settings_of(run))
    groups = [group for group in by_kind.values() if len(group) > 1]
    typed = Counter(key for run in runs for key in _overridden_keys(run))
    differing = dict.fromkeys(key for group in groups for key in _differing_keys(group))
    left = sorted(differing.keys() - {*asked}, key=lambda key: (-typed[key], key))
    needed = list(asked)
    for key in asked:
        groups = _split_by_value(groups, key)
    while left and len(needed) < MOST_KEYS:
        alike = {key: _count_pairs(_split_by_value(groups, key)) for key in left}
        telling = [key for key in left if alike[key] < _count_pairs(groups)]
        if not (first_choice := [key for key in telling if key in typed] or telling):
            break
        needed.append(best := min(first_choice, key=alike.__getitem__))
        groups, left = _split_by_value(groups, best), [key for key in left if key != best]
    varying = _differing_keys([own for group in by_kind.values() for own in group])
    spare = (key for key, _ in typed.most_common() if key in varying and key not in needed)
    shown = [*needed, *spare][:MOST_KEYS]
    keys = known_keys(every) if shown else []
    return [ShownKey(key, _title(key, keys), key in needed, _usual(runs, key)) for key in shown]


def setting_columns(
    keys: Sequence[ShownKey], runs: Sequence[Listing], room: int, gap: int, *, cuts: bool = False
) -> list[SettingColumn]:
    """Give each key a column. If the needed ones take more than `room`, the last of them share one.

    That column lists for each run only the values that are not the usual ones. With `cuts`, it
    ends in +N for those that do not fit.
    """

    def column(title: str, cell: Callable[[Listing], str], most: int) -> SettingColumn:
        return SettingColumn(title, cell, min(max(map(cell_len, [title, *map(cell, runs)])), most))

    def width(columns: Iterable[SettingColumn]) -> int:
        return sum(each.width + gap for each in columns if each.is_needed)

    own = [
        column(each.title, partial(_setting_text, each.key), WIDEST)._replace(
            key=each.key, is_needed=each.is_needed
        )
        for each in keys
    ]
    needed = [each for each in keys if each.is_needed]
    if width(own) <= room or len(needed) < 2:
        return own
    fitting = (n for n in range(len(needed)) if width(own[:n]) + NARROWEST_OTHERS + gap <= room)
    count = max(fitting, default=0)
    most = max(room - width(own[:count]) - gap, NARROWEST_OTHERS)

    def others(run: Listing) -> str:
        pairs = list(filter(None, (each.departure(run) for each in needed[count:])))
        texts = [" ".join(pairs), *(f"{' '.join(pairs[:-n])} +{n}" for n in range(1, len(pairs)))]
        return next((text for text in texts if cell_len(text) <= most or not cuts), texts[-1])

    return [*own[:count], column("other keys" if count else "keys", others, most)]


def _data_and_method(run: Listing) -> Hashable:
    return run.dataset, run.method


def _setting_text(key: str, run: Listing) -> str:
    return value_text(own[key]) if key in (own := settings_of(run)) else ""


def _overridden_keys(run: Listing) -> Collection[str]:
    return by_key(run.info.overrides) if run.info else ()


def _usual(runs: Sequence[Listing], key: str) -> dict[Hashable, Hashable]:
    """Return the commonest value of `key` where not overridden, by data set and method."""
    values = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.created):  # a tie goes to the oldest
        if key in (own := settings_of(run)) and key not in _overridden_keys(run):
            values[_data_and_method(run)].append(own[key])
    return {kind: mode(own) for kind, own in values.items()}


def _differing_keys(group: list[Values]) -> list[str]:
    """List the keys whose values differ. An absent key does not count, as it may be a newer one."""
    items = set[tuple[str, Hashable]]().union(*(own.items() for own in group))
    return [key for key, count in Counter(key for key, _ in items).items() if count > 1]


def _split_by_value(groups: list[list[Values]], key: str) -> list[list[Values]]:
    parts: dict[Hashable, list[Values]] = defaultdict(list)
    for number, group in enumerate(groups):
        for own in group:
            parts[number, own.get(key)].append(own)
    return [part for part in parts.values() if len(part) > 1]


def _count_pairs(groups: list[list[Values]]) -> int:
    return sum(len(group) * (len(group) - 1) for group in groups)


def _short_forms(key: str) -> list[str]:
    """List a key's endings, shortest first. A component's `name` goes by its section."""
    words = key.removesuffix(".name").split(".")
    return [*(".".join(words[start:]) for start in reversed(range(len(words)))), key]


def _title(key: str, keys: list[str]) -> str:
    return next((form for form in _short_forms(key) if keys_meant(form, keys) == [key]), key)


@lru_cache(10_000)
def _read(file: Path, created: float) -> Values:
    """Read a recipe file's values by section, so that sections which runs share are parsed once."""
    try:
        sections = re.split(rb"\n(?=\w)", file.read_bytes())
        return {key: value for each in sections for key, value in _parse_section(each).items()}
    except (InputError, OSError):
        return {}


@lru_cache(10_000)
def _parse_section(text: bytes) -> Values:
    from fscil_tui.recipe.layers import flatten  # PyYAML would delay the dashboard's first paint
    from fscil_tui.recipe.yaml_text import parse

    tree = parse(text, "recipe.yaml")
    values = flatten(tree) if isinstance(tree, dict) else {}
    return {key: _frozen(value) for key, value in values.items() if key != "description"}


def _frozen(value: Any) -> Hashable:
    """Turn the lists in a YAML value into tuples, which a set can hold."""
    if isinstance(value, dict):
        return tuple(map(_frozen, value.items()))
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple | set) else value
