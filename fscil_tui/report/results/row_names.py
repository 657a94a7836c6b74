"""Short names for rows, from their recipes and from the values that tell them apart."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from fscil_tui.components import Role
from fscil_tui.recipe.grid import key_of
from fscil_tui.recipe.layers import lies_in
from fscil_tui.report.labels import Label, Word
from fscil_tui.report.rows import Row, sample_names
from fscil_tui.store.marks import METHOD_SECTIONS
from fscil_tui.store.sweeps import is_named_by_sweep

SUITE_LABEL = "row"  # the one swept key of `fscil reproduce`
# These are listed like overrides, though no recipe has them.
RECIPE, PROTOCOL, SAMPLE = " recipe", " protocol", " sample"


def labelled(rows: Sequence[Row], *, per_seed: bool, runs_apart: bool) -> list[Row]:
    """Name one table's pooled rows by what differs. A run's own result keeps the run's name.

    With `runs_apart`, only rows that were chosen by their sweep's name get a recipe's label.
    """
    to_label = [row for row in rows if row.members or _needs_label(row, runs_apart)]
    own = _labels(to_label, list(map(head_of, to_label)))
    labels = {row.key: label for row, label in zip(to_label, own, strict=True)}
    others = [row for row in rows if row.key not in labels]
    runs = [row.origins[0].run.name for row in others]
    for row, run, label in zip(others, runs, _labels(others, runs), strict=True):
        later = label if label.words else Label(run, tail=f"result {row.origins[0].number}")
        labels[row.key] = Label(run) if _is_headline(row) else later
    if not per_seed:
        return _told_apart([replace(row, label=labels[row.key]) for row in rows])
    named: list[Row] = []
    for row in rows:
        for each, sample in zip(row.each_seed, sample_names(row.each_seed), strict=True):
            label = labels[row.key]
            if _needs_label(each, runs_apart):
                label = label.plus(Word(sample, SAMPLE, sample))
            elif row.members:
                run = each.origins[0].run.name
                label = Label(run) if _is_headline(each) else _labels([each], [run])[0]
            named.append(replace(each, label=label, siblings=row.members))
    return _told_apart(named)


def with_unnamed_changes(row: Row) -> Row:
    """Make a caveat of each override of the method that the row's name does not show.

    Otherwise a paper would print the recipe's name over another method's numbers.
    """
    overrides = row.origins[0].overrides
    if SUITE_LABEL in overrides:
        return row
    named = {"method.name", *(word.key for word in row.label.words)}
    hidden = [key for key in overrides.keys() - named if key.startswith(METHOD_SECTIONS)]
    return _with_caveats(row, hidden)


def with_changes_from_namesake(row: Row) -> Row:
    """If a row is called after its paper's method, make a caveat of each change from that."""
    if not (origin := row.origin) or not (paper := origin.info.published_as):
        return row
    if row.label.head.casefold() not in (paper.casefold(), origin.info.method):
        return row
    named = [word.key for word in row.label.words]
    changed = (mark.key for mark in origin.result.marks if mark.role is Role.METHOD)
    return _with_caveats(row, [key for key in changed if not lies_in(key, *named)])


def labels_without(key: str, rows: Sequence[Row]) -> list[Label]:
    """Return labels that are equal for rows which differ only in this key, also across tables."""
    is_pool = (row.members or _needs_label(row, runs_apart=False) for row in rows)
    heads = [
        head_of(row) if pools else row.origins[0].run.name
        for row, pools in zip(rows, is_pool, strict=True)
    ]
    if key == "method.name":  # that is the head
        heads = [recipe_name(row.origins[0].recipe) for row in rows]
    labels = _labels(rows, heads, hidden=key)
    samples = ([word for word in row.label.words if word.key == SAMPLE] for row in rows)
    return [replace(a, words=(*a.words, *own)) for a, own in zip(labels, samples, strict=True)]


def head_of(row: Row) -> str:
    """Return the start of a row's name: its suite label, overridden method or recipe."""
    origin = row.origins[0]
    given = origin.overrides.get(SUITE_LABEL) or origin.overrides.get("method.name")
    return given or recipe_name(origin.recipe)


def recipe_name(recipe: str) -> str:
    path = PurePosixPath(recipe.replace("\\", "/"))
    name = path.name.removesuffix(".yaml").removesuffix(".yml")
    return path.parent.name if name == "recipe" and path.parent.name else name  # a run's own file


def settings_of(row: Row) -> dict[str, str]:
    """Return the settings that a row's label might show after its head."""
    origin = row.origins[0]
    settings = {RECIPE: recipe_name(origin.recipe)}
    for key, value in origin.overrides.items():
        in_the_head = key in (SUITE_LABEL, "method.name")
        changes_nothing = key.partition(".")[0] in ("seed", "description", "runtime")
        if not in_the_head and (key in origin.swept or not changes_nothing):
            settings[key] = value
    settings.setdefault("incremental.name", str(origin.result.incremental["name"]))
    if row.draws:
        settings[PROTOCOL] = f"{row.draws.count} draws"
    elif not row.whole:
        settings[PROTOCOL] = "base only"
    return settings


def _with_caveats(row: Row, keys: Collection[str]) -> Row:
    notes = (replace(n, is_caveat=True) if lies_in(n.key, *keys) else n for n in row.notes)
    return replace(row, notes=tuple(notes))


def _needs_label(row: Row, runs_apart: bool) -> bool:
    origin = row.origins[0]
    return bool(origin.sweep) or (is_named_by_sweep(origin.run.name) and not runs_apart)


def _is_headline(row: Row) -> bool:
    """Whether an unlabelled row is its run's own result, called RUN and not RUN@N."""
    return row.label.head == row.origins[0].run.name


def _labels(rows: Sequence[Row], heads: Sequence[str], hidden: str = "") -> list[Label]:
    """Label each row with its head, its swept values and the overrides that set it apart."""
    settings = [{k: v for k, v in settings_of(row).items() if k != hidden} for row in rows]
    values: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for head, own in zip(heads, settings, strict=True):
        for key, value in own.items():
            values[head][key].add(value)
    rows_of_head = Counter(heads)
    rows_with_key = Counter((h, key) for h, own in zip(heads, settings, strict=True) for key in own)
    labels = []
    for row, head, own in zip(rows, heads, settings, strict=True):
        always = row.origins[0].swept if hidden else _keys_always_shown(row, head)
        words = (
            Word(_override_text(key, value, values[head]), key, value)
            for key, value in own.items()
            if key in always
            or len(values[head][key]) > 1
            or rows_with_key[head, key] < rows_of_head[head]
        )
        labels.append(Label(head, tuple(words)))
    return labels


def _keys_always_shown(row: Row, head: str) -> Collection[str]:
    """Return the swept keys, or those in which a run's later result differs from its first."""
    origin = row.origins[0]
    if origin.in_grid:
        return [PROTOCOL, *origin.overrides]
    if origin.sweep or head != origin.run.name:
        return origin.swept
    return [PROTOCOL, *(key_of(override) for override in origin.result.overrides)]


def _override_text(key: str, value: str, keys: Collection[str]) -> str:
    """Shorten an override: a component to its name, and a key to what follows its section."""
    if value.startswith(("/", "./", "../", "~/")):
        value = PurePosixPath(value).name
    if key in (RECIPE, PROTOCOL) or key.endswith(".name"):
        return value
    short = key.partition(".")[2]
    is_clear = short and sum(other.partition(".")[2] == short for other in keys) == 1
    return f"{short if is_clear else key}={value}"


def _told_apart(rows: Sequence[Row]) -> list[Row]:
    """Tell equal labels apart by the seed if that differs, and else by the result's name."""
    namesakes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        namesakes[row.name].append(row)
    named = []
    for row in rows:
        origin, others, label = row.origins[0], namesakes[row.name], row.label
        result = origin.run.name if origin.number == 1 else f"{origin.run.name}@{origin.number}"
        if len(others) > 1 and row.name != result:
            if len({each.seed for each in others if not each.members}) == len(others):
                label = label.plus(Word(f"seed {row.seed}", SAMPLE, str(row.seed)))
            elif not row.members and label.head == origin.run.name:
                label = replace(label, tail=f"result {origin.number}")
            else:
                label = replace(label, tail=result)
        named.append(replace(row, label=label))
    return named
