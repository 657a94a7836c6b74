"""Rows that differ in one key, side by side: a table's columns, or a plot's axis."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fscil_tui.data.source import facts_of
from fscil_tui.errors import InputError
from fscil_tui.recipe.differences import differing_keys
from fscil_tui.report.labels import Word
from fscil_tui.report.results.renaming import renamed
from fscil_tui.report.results.row_names import labels_without, settings_of
from fscil_tui.report.results.selection import NONE, Choices, comparisons_for
from fscil_tui.report.rows import SAMPLES, Row
from fscil_tui.report.table import Note, notes_at
from fscil_tui.setting import Setting
from fscil_tui.store.store import Store
from fscil_tui.wording import first_few

log = logging.getLogger(__name__)

# These are read from what was tested, so `eval --shot` counts as `data.shot` does.
SIZES = {"data.shot": "shots per class", "data.way": "classes per session"}
CLASSIFIER = "incremental.name"


@dataclass(frozen=True)
class Across:
    """A line of rows along one key, for each combination of their other settings."""

    key: str
    title: str  # what the key is called
    values: list[str]  # as they were typed, and in order if they are numbers
    lines: list[dict[str, Row]]  # by value; each row is named after its line

    @classmethod
    def read(
        cls, store: Store, references: Sequence[str], choices: Choices, key: str | None
    ) -> "Across":
        """Line up the named results along `key`: by default the last one swept, or the shots."""
        plain = replace(choices, published=[NONE], backbones=[], row_files=[], labels=())
        tables = comparisons_for(store, references, plain)
        rows = sorted((row for each in tables for row in each.rows), key=lambda row: row.place)
        key = _choose_varied_key(key, rows)
        if others := [row.name for row in rows if _value(row, key) is None]:
            log.warning("left out for having no value of %s: %s", key, "; ".join(others))
        rows = [row for row in rows if _value(row, key) is not None]
        rows = _noting_other_settings(rows) if key == CLASSIFIER else rows
        lines: dict[str, dict[str, Row]] = defaultdict(dict)
        sizes = [k for k in SIZES if k != key and len({_value(row, k) for row in rows}) > 1]
        for row, label in zip(rows, labels_without(key, rows), strict=True):
            for other in sizes:  # `eval` changes those without an override
                if other not in (word.key for word in label.words):
                    label = label.plus(Word(_heading(other, str(_value(row, other)))))
            if (value := str(_value(row, key))) in lines[str(label)]:
                raise InputError(
                    f"two rows of {label} have {key}={value}; name fewer runs, or give --dataset"
                )
            notes = tuple(note for note in row.notes if note.key != key)
            lines[str(label)][value] = replace(row, label=label, notes=notes)
        firsts = [next(iter(line.values())) for line in lines.values()]
        named, titles = renamed(firsts, choices.labels, [key])
        values = list(dict.fromkeys(value for line in lines.values() for value in line))
        with suppress(ValueError):
            values = sorted(values, key=float)
        title = titles.get(key) or SIZES.get(key, key)
        own = [
            {value: replace(row, label=first.label) for value, row in line.items()}
            for first, line in zip(named, lines.values(), strict=True)
        ]
        return cls(key, title, values, own)

    @property
    def rows(self) -> list[Row]:
        return [row for line in self.lines for row in line.values()]

    @property
    def setting(self) -> Setting:
        """The rows' setting, or what their settings share if the key changes the protocol."""
        if len({row.dataset for row in self.rows}) == 1:
            return self.rows[0].setting
        names = " and ".join(dict.fromkeys(row.setting.dataset for row in self.rows))
        return Setting(dataset=names, validation=all(row.setting.validation for row in self.rows))

    def heading(self, value: str) -> str:
        return _heading(self.key, value)

    def apart(self) -> list["Across"]:
        """Split the lines into tables, since other ways, shots or pre-training do not compare."""
        groups = defaultdict(list)
        for line in self.lines:
            row = next(iter(line.values()))
            sizes = (_value(row, key) for key in SIZES if key != self.key)
            groups[row.setting.dataset, row.pretrained, *sizes].append(line)
        return [
            replace(self, values=[v for v in self.values if any(v in n for n in own)], lines=own)
            for own in groups.values()
        ]

    def named_rows(self) -> list[Row]:
        """Return a row for each line, with the notes of all its rows."""
        return [
            replace(next(iter(line.values())), notes=self._notes(line), setting=self.setting)
            for line in self.lines
        ]

    def _notes(self, line: dict[str, Row]) -> tuple[Note, ...]:
        return tuple(notes_at([(self.heading(value), row.notes) for value, row in line.items()]))


def _heading(key: str, value: str) -> str:
    return f"{value}-{key.partition('.')[2]}" if key in SIZES else value


def _noting_other_settings(rows: Sequence[Row]) -> list[Row]:
    """Note where a row has other settings than most rows of its classifier.

    A recipe may have tuned its own classifier, which leaves no mark and is in no label.
    """
    settings = [row.origins[0].result.incremental for row in rows]
    commonest = {each["name"]: each for each in sorted(settings, key=settings.count)}
    in_labels = {key for row in rows for key in row.origins[0].overrides}
    noted = []
    for row, own in zip(rows, settings, strict=True):
        keys = differing_keys([{"incremental": own}, {"incremental": commonest[own["name"]]}])
        changes = [f"{key}={value}" for key, (value, _) in keys.items() if key not in in_labels]
        note = Note(f"not the settings of the other rows ({first_few(changes)})")
        noted.append(replace(row, notes=(*row.notes, note)) if changes else row)
    return noted


def _choose_varied_key(key: str | None, rows: Sequence[Row]) -> str:
    swept = list(dict.fromkeys(key for row in rows for key in row.origins[0].swept))
    dotted = (key for row in rows for key in settings_of(row) if "." in key)
    given = dict.fromkeys([*SIZES, *dotted])
    others = [k for k in given if k not in swept and len({_value(r, k) for r in rows} - {None}) > 1]
    if not (swept or others):
        raise InputError(
            "this needs the name of a sweep or a grid with KEY=A,B, or results that differ in a "
            "key or in their shots"
        )
    keys = [*swept, *others]
    if key is None:
        return [*others[:1], *swept][-1]
    if len(found := [each for each in keys if key in (each, each.partition(".")[2])]) != 1:
        is_seed = any(key in (each, each.partition(".")[2]) for each in SAMPLES)
        reason = f"the values of {key} are pooled" if is_seed else f"{key} does not set rows apart"
        raise InputError(f"{reason}; give --across one of {', '.join(keys)}")
    return found[0]


def _value(row: Row, key: str) -> str | None:
    """Return the row's value of a recipe key, or the way or shot that it was tested with."""
    typed = (settings_of(row) | row.origins[0].overrides).get(key)
    if key not in SIZES:
        return typed
    tested, facts = row.setting.tested, facts_of(row.setting.dataset)
    if tested and not tested.ways:  # only the base session was scored
        return typed
    sizes = tested or (facts.layout if facts else None)
    size = getattr(sizes, key.partition(".")[2]) if sizes else None
    return str(size) if size else typed
