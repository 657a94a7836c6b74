"""Finding the rows that --label and --against name, and renaming them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.report.labels import Label, Word
from fscil_tui.report.results.row_names import recipe_name, settings_of
from fscil_tui.report.rows import Row

Renames = Sequence[str] | Mapping[str, str]  # as OLD=NEW, or by the old names
# A row, and how many words after its head the name covers. None is the whole name.
Match = tuple[Row, int | None]

CLASSIFIER = "incremental.name"


def renamed(
    rows: Sequence[Row], renames: Renames, keys: Collection[str] = ()
) -> tuple[list[Row], dict[str, str]]:
    """Return the rows under their new names, and the new titles of keys, classifiers and parts.

    `keys` may be renamed besides those that the rows have. A key needs no section.
    """
    if not renames:
        return list(rows), {}
    known, ours = _rows_by_name(rows), [row for row in rows if row.origin]
    keys = {*keys, *(key for row in ours for key in settings_of(row))}
    renamable = {*keys, *(key.partition(".")[2] for key in keys if "." in key)}
    renamable |= {settings_of(row)[CLASSIFIER] for row in ours}
    renamable |= {part for row in ours for part in row.origins[0].parts or ()}
    pairs = (
        list(renames.items())
        if isinstance(renames, Mapping)
        else [split_label(rename, {*known, *renamable}) for rename in renames]
    )
    matches: list[tuple[Match, str]] = []
    titles: dict[str, str] = {}
    for old, new in sorted(pairs, key=lambda pair: len(pair[0])):  # so the more exact one wins
        if old not in known and old not in renamable:
            raise InputError(f"no row is called {old!r}; {_row_name_hint(old, rows)}")
        if not (new := " ".join(new.split())):
            raise InputError(f"the new label of {old!r} is blank")
        alike = _rows_of_classifier(old, ours)
        matches += [((row, None), new) for row in alike if _is_alone_in_table(row, alike)]
        matches += [(match, new) for match in known.get(old, [])]
        titles |= dict.fromkeys([old, *(k for k in keys if k.partition(".")[2] == old)], new)
    labels = {row.key: _with_titles(row.label, titles) for row in rows}
    for (row, covered), new in matches:
        own = _with_titles(row.label, titles)
        labels[row.key] = (
            Label(new) if covered is None else Label(new, own.words[covered:], own.tail)
        )
    rows = [replace(row, label=labels[row.key]) for row in rows]
    counts = Counter((row.dataset, row.name) for row in rows if row.result)
    if taken := next((name for (_, name), count in counts.items() if count > 1), None):
        raise InputError(f"two rows would be called {taken!r}; give each a label of its own")
    return rows, titles


def rows_called(name: str, rows: Sequence[Row]) -> list[Row]:
    return [
        row
        for row, covered in _rows_by_name(rows).get(name, [])
        if covered is None or not (row.label.words[covered:] or row.label.tail)
    ]


def rows_with_classifier(name: str, rows: Sequence[Row]) -> list[Row]:
    """Return each table's one row of this classifier, preferring rows with draws."""
    found = _rows_of_classifier(name, rows)
    if not all(_is_alone_in_table(row, found) for row in found):
        names = " or ".join(repr(row.name) for row in found)
        raise InputError(f"several rows have the classifier {name}; name {names}")
    return found


def split_label(rename: str, known: Collection[str]) -> tuple[str, str]:
    """Split OLD=NEW, either side of which may hold a =."""
    places = [place for place, character in enumerate(rename) if character == "="]
    if not places:
        raise InputError(f"--label {rename!r} is not OLD=NEW; write it like --label clom=Ours")
    place = next((p for p in reversed(places) if rename[:p].strip() in known), places[-1])
    return rename[:place].strip(), rename[place + 1 :]


def _rows_of_classifier(name: str, rows: Sequence[Row]) -> list[Row]:
    found = [row for row in rows if row.result and row.result.incremental["name"] == name]
    with_draws = {row.dataset for row in found if row.draws}
    return [row for row in found if row.draws or row.dataset not in with_draws]


def _is_alone_in_table(row: Row, rows: Sequence[Row]) -> bool:
    return sum(each.dataset == row.dataset for each in rows) == 1


def _with_titles(label: Label, titles: Mapping[str, str]) -> Label:
    def titled(word: Word) -> Word:
        if word.key == CLASSIFIER:
            return replace(word, text=titles.get(word.value, word.text))
        text = f"{titles[word.key]}={word.value}" if word.key in titles else word.text
        return replace(word, text=text)

    return replace(label, words=tuple(map(titled, label.words)))


def _rows_by_name(rows: Sequence[Row]) -> dict[str, list[Match]]:
    """Map each name that users may type to its rows.

    A whole label comes first, then a run's name, then the start of a label or its recipe.
    """
    exact, headlines, by_run, by_start = (defaultdict[str, list[Match]](list) for _ in range(4))
    for row in rows:
        exact[row.name].append((row, None))
        if not (origin := row.origin):
            continue
        for each in row.origins:
            by_run[f"{each.run.name}@{each.number}"].append((row, None))
        for name in [each.name for each in row.members] or [origin.run.name]:
            by_run[name].append((row, None))
        if not row.members and origin.number == origin.run.headline_number():
            headlines[origin.run.name].append((row, None))
        for count in range(len(row.label.words)):
            by_start[str(Label(row.label.head, row.label.words[:count]))].append((row, count))
        if row.label.head == recipe_name(origin.recipe) != origin.recipe:
            by_start[origin.recipe].append((row, 0))
    for name in by_start.keys() & by_run.keys():  # it starts the names of several of its results
        if len({row.dataset for row, _ in by_run[name]}) < len(by_run[name]):
            del by_run[name]
    return {**by_start, **by_run, **headlines, **exact}


def _row_name_hint(name: str, rows: Sequence[Row]) -> str:
    hint = suggest(name, [row.name for row in rows])
    ours = [repr(row.name) for row in rows if row.result]
    return hint if hint.startswith("did") or not ours else f"ours are {', '.join(ours[:20])}"
