"""Short names for rows, from their recipes and from the values that tell them apart."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.recipe.grid import key_of
from fscil_tui.report.results.rows import Row
from fscil_tui.store.sweeps import is_named_by_sweep

SUITE_LABEL = "row"  # the one swept key of `fscil reproduce`
_RECIPE, _PROTOCOL = " recipe", " protocol"  # listed like overrides, though no recipe has them


def labelled(rows: Sequence[Row], *, per_seed: bool, runs_apart: bool) -> list[Row]:
    """Name one table's pooled rows by what differs. A run's own result keeps the run's name.

    With `runs_apart`, only rows that were chosen by their sweep's name get a recipe's label.
    """

    def needs_label(row: Row) -> bool:
        origin = row.origins[0]
        return bool(origin.sweep) or (is_named_by_sweep(origin.run.name) and not runs_apart)

    wanting = [row for row in rows if row.members or needs_label(row)]
    labels = dict(zip(map(id, wanting), _labels(wanting, list(map(_head, wanting))), strict=True))
    others = [row for row in rows if id(row) not in labels]
    runs = [row.origins[0].run.name for row in others]
    for row, run, label in zip(others, runs, _labels(others, runs), strict=True):
        later = label if label != run else f"{run} (result {row.origins[0].number})"
        labels[id(row)] = run if row.name == run else later
    named = []
    for row in rows:
        label = labels[id(row)]
        if not per_seed:
            named.append(replace(row, name=label))
            continue
        for each, sample in zip(row.each_seed, row.sample_names(), strict=True):
            name = f"{label}, {sample}" if needs_label(each) else _own_name(each, row, label)
            named.append(replace(each, name=name, siblings=row.members))
    return _told_apart(named)


def _own_name(seed: Row, pooled: Row, label: str) -> str:
    run = seed.origins[0].run.name
    return run if seed.name == run else _labels([seed], [run])[0] if pooled.members else label


def new_names(rows: Sequence[Row], renames: Sequence[str] | Mapping[str, str]) -> dict[int, str]:
    """The new names that --label gives, by each row's id. Both sides of OLD=NEW may hold a =."""
    known = _names_of(rows) if renames else {}
    pairs = (
        renames.items()
        if isinstance(renames, Mapping)
        else (split_label(w, known) for w in renames)
    )
    names: dict[int, str] = {}
    for old, new in sorted(pairs, key=lambda pair: len(pair[0])):  # so the more exact one wins
        if old not in known:
            raise InputError(f"no row is called {old!r}; {_hint(old, rows)}")
        if not (new := " ".join(new.split())):
            raise InputError(f"the new label of {old!r} is blank")
        names |= {id(row): new + rest for row, rest in known[old]}
    ours = Counter((row.dataset, names.get(id(row), row.name)) for row in rows if row.result)
    if taken := next((name for (_, name), count in ours.items() if count > 1), None):
        raise InputError(f"two rows would be called {taken!r}; give each a label of its own")
    return names


def rows_called(name: str, rows: Sequence[Row]) -> list[Row]:
    return [row for row, rest in _names_of(rows).get(name, []) if not rest]


def rows_with_classifier(name: str, rows: Sequence[Row]) -> list[Row]:
    """In each table, the one row of that classifier. Rows with draws go before the others."""
    found = [row for row in rows if row.result and row.result.incremental["name"] == name]
    found = [row for row in found if row.draws] or found
    if max(Counter(row.dataset for row in found).values(), default=0) > 1:
        names = " or ".join(repr(row.name) for row in found)
        raise InputError(f"several rows have the classifier {name}; name {names}")
    return found


def _labels(rows: Sequence[Row], heads: Sequence[str]) -> list[str]:
    """Each row's head, followed by the swept values and the overrides that set it apart."""
    settings = list(map(_settings, rows))
    values: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for head, own in zip(heads, settings, strict=True):
        for key, value in own.items():
            values[head][key].add(value)
    rows_of_head = Counter(heads)
    rows_with_key = Counter((h, key) for h, own in zip(heads, settings, strict=True) for key in own)
    labels = []
    for row, head, own in zip(rows, heads, settings, strict=True):
        distinctive = {
            key: value
            for key, value in own.items()
            if key in _always_said(row, head)
            or len(values[head][key]) > 1
            or rows_with_key[head, key] < rows_of_head[head]
        }
        words = (_setting_words(key, value, values[head]) for key, value in distinctive.items())
        labels.append(", ".join([head, *words]))
    return labels


def _always_said(row: Row, head: str) -> Collection[str]:
    """The swept keys, and how a run's later result differs from its first."""
    origin = row.origins[0]
    if origin.in_grid:
        return [_PROTOCOL, *origin.overrides]
    if origin.sweep or head != origin.run.name:
        return origin.swept
    return [_PROTOCOL, *(key_of(word) for word in origin.result.overrides)]


def _head(row: Row) -> str:
    origin = row.origins[0]
    given = origin.overrides.get(SUITE_LABEL) or origin.overrides.get("method.name")
    return given or _recipe_name(origin.recipe)


def _recipe_name(recipe: str) -> str:
    path = PurePosixPath(recipe.replace("\\", "/"))
    name = path.name.removesuffix(".yaml").removesuffix(".yml")
    return path.parent.name if name == "recipe" and path.parent.name else name  # a run's own file


def _settings(row: Row) -> dict[str, str]:
    origin = row.origins[0]
    settings = {_RECIPE: _recipe_name(origin.recipe)}
    for key, value in origin.overrides.items():
        in_the_head = key in (SUITE_LABEL, "method.name")
        changes_nothing = key.partition(".")[0] in ("seed", "description", "runtime")
        if not in_the_head and (key in origin.swept or not changes_nothing):
            settings[key] = value
    settings.setdefault("incremental.name", str(origin.result.incremental["name"]))
    if row.draws:
        settings[_PROTOCOL] = f"{row.draws.count} draws"
    elif not row.whole:
        settings[_PROTOCOL] = "base only"
    return settings


def _setting_words(key: str, value: str, keys: Collection[str]) -> str:
    """An override in short: a component by its name, and any other key without its section."""
    if value.startswith(("/", "./", "../", "~/")):
        value = PurePosixPath(value).name
    if key in (_RECIPE, _PROTOCOL) or key.endswith(".name"):
        return value
    short = key.partition(".")[2]
    is_clear = short and sum(other.partition(".")[2] == short for other in keys) == 1
    return f"{short if is_clear else key}={value}"


def _told_apart(rows: Sequence[Row]) -> list[Row]:
    """To labels that are still equal, add the seed if that differs, and else the result's name."""
    namesakes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        namesakes[row.name].append(row)
    named = []
    for row in rows:
        origin, others = row.origins[0], namesakes[row.name]
        result = origin.run.name if origin.number == 1 else f"{origin.run.name}@{origin.number}"
        if len(others) == 1 or row.name == result:
            named.append(row)
        elif len({each.seed for each in others if not each.members}) == len(others):
            named.append(replace(row, name=f"{row.name}, seed {row.seed}"))
        elif not row.members and row.name.partition(", ")[0] == origin.run.name:
            named.append(replace(row, name=f"{row.name} (result {origin.number})"))
        else:
            named.append(replace(row, name=f"{row.name} ({result})"))
    return named


def _names_of(rows: Sequence[Row]) -> dict[str, list[tuple[Row, str]]]:
    """Map each name that users may type to its rows, and the label's end that a rename keeps.

    A whole label comes first, then a run's name, then the start of a label or its recipe.
    """
    exact, headlines, by_run, by_start = (
        defaultdict[str, list[tuple[Row, str]]](list) for _ in range(4)
    )
    for row in rows:
        exact[row.name].append((row, ""))
        if not row.result:
            continue
        for origin in row.origins:
            by_run[f"{origin.run.name}@{origin.number}"].append((row, ""))
        for name in [each.name for each in row.members] or [row.origins[0].run.name]:
            by_run[name].append((row, ""))
        if not row.members and row.origins[0].number == row.origins[0].run.headline_number():
            headlines[row.origins[0].run.name].append((row, ""))
        words = row.name.split(", ")
        for count in range(1, len(words)):
            start = ", ".join(words[:count])
            by_start[start].append((row, row.name.removeprefix(start)))
        if words[0] == _recipe_name(recipe := row.origins[0].recipe) != recipe:
            by_start[recipe].append((row, row.name.removeprefix(words[0])))
    return {**by_start, **by_run, **headlines, **exact}


def split_label(word: str, known: Collection[str]) -> tuple[str, str]:
    places = [place for place, character in enumerate(word) if character == "="]
    if not places:
        raise InputError(f"--label {word!r} is not OLD=NEW; write it like --label clom=Ours")
    place = next((p for p in reversed(places) if word[:p].strip() in known), places[-1])
    return word[:place].strip(), word[place + 1 :]


def _hint(name: str, rows: Sequence[Row]) -> str:
    hint = suggest(name, [row.name for row in rows])
    ours = [repr(row.name) for row in rows if row.result]
    return hint if hint.startswith("did") or not ours else f"ours are {', '.join(ours[:20])}"
