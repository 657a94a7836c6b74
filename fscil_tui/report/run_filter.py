"""Filters of runs, such as `tag:final train.lr>0.02 last>50`."""

import operator
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from unicodedata import normalize

from fscil_tui.errors import InputError
from fscil_tui.report.run_settings import (
    is_spelled,
    keys_meant,
    known_keys,
    settings_of,
    value_text,
)
from fscil_tui.store.listing import Listing
from fscil_tui.wording import in_words

Term = Callable[[Listing], bool]

EXAMPLE = "#final train.lr>0.02 last>50"
# KEY:WORD holds if the word is one of these. For the keys of IN_PART, a part of one will do.
WORDS: dict[str, Callable[[Listing], Sequence[str]]] = {
    "tag": lambda run: run.annotations.tags,
    "dataset": lambda run: [run.dataset],
    "method": lambda run: run.method.split("+"),
    "state": lambda run: [run.status.state],
    "protocol": lambda run: [run.protocol],
    "backbone": lambda run: [run.info.backbone] if run.info else [],
    "note": lambda run: [run.annotations.note],
}
IN_PART = ("protocol", "backbone", "note")
NUMBERS = ("first", "last", "mean", "seed")
SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
SIGNS |= {"=": operator.eq, ":": operator.eq, "!=": operator.ne}


@dataclass
class Filter:
    terms: list[Term] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # the recipe keys that it asks about

    def __call__(self, run: Listing) -> bool:
        return all(term(run) for term in self.terms)


def parse_filter(text: str, runs: Collection[Listing]) -> Filter:
    """Parse a filter, which may name any key of these runs' recipes."""
    text = re.sub(r"\s*([<>]=?|!=)\s*", r"\1", normalize("NFC", text).casefold())
    lexer = shlex.shlex(re.sub(r"\s*==\s*|\s+=\s*", "=", text), posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.commenters, lexer.escape = True, '"', "", ""
    try:
        words = list(lexer)
    except ValueError:
        raise InputError("the filter lacks a closing quotation mark") from None
    parsed = Filter()
    for word in words:
        term, key = _parse_term(word, runs)
        parsed.terms.append(term)
        parsed.keys += [key] if key and key not in parsed.keys else []
    return parsed


def _parse_term(word: str, runs: Collection[Listing]) -> tuple[Term, str | None]:
    """Parse one word of a filter into its term, and any recipe key that it names."""
    if word.startswith("#") and len(word) > 1:  # as the list shows a tag
        return _tag_term(word[1:]), None
    if found := re.fullmatch(r"([\w.]+)([<>]=?|!=|[:=])(.*)", word, re.DOTALL):
        name, sign, value = found.groups()
        if name in NUMBERS:
            return _comparison(name, sign, value), None
        if name in WORDS:
            return _word_term(name, sign, value), None
        if len(meant := keys_meant(name, keys := known_keys(runs))) == 1:
            return _setting_term(meant[0], sign, value, runs), meant[0]
        if meant:
            raise InputError(f"{name} could be {in_words(meant, 'or')}; write the whole key")
        if sign != "=" or not any(word in _searchable_text(run) for run in runs):  # as in a note
            near = get_close_matches(name, [*WORDS, *NUMBERS, *keys], n=1)
            others = f"a filter takes {', '.join([*WORDS, *NUMBERS])} and any recipe key"
            hint = f"did you mean {near[0]!r}?" if near else others
            raise InputError(f"no run has the key {name!r}; {hint}")
    return lambda run: word in _searchable_text(run), None


def _tag_term(start: str) -> Term:
    return lambda run: any(tag.casefold().startswith(start) for tag in run.annotations.tags)


def _word_term(key: str, sign: str, value: str) -> Term:
    if sign not in (":", "=", "!="):
        raise InputError(f"{key} is no number; write {key}:{value}")
    matches = operator.contains if key in IN_PART or not value else operator.eq
    values = [value] if key in IN_PART else value.split(",")

    def holds(run: Listing) -> bool:
        return any(matches(own.casefold(), each) for own in WORDS[key](run) for each in values)

    return lambda run: holds(run) == (sign != "!=")


def _comparison(key: str, sign: str, text: str) -> Term:
    """Compare an accuracy as it is printed, with two decimals, or the seed."""
    wanted = _parse_float(text.removesuffix("%"), f"{key}{sign} needs a number, as in last>50.5")

    def holds(run: Listing) -> bool:
        value = (run.headline() | {"seed": run.info.seed if run.info else None})[key]
        return value is not None and bool(SIGNS[sign](round(value, 2), wanted))

    return holds


def _setting_term(key: str, sign: str, text: str, runs: Collection[Listing]) -> Term:
    """Compare a recipe key's value. A run whose recipe lacks the key does not pass."""
    values = {own[key] for own in map(settings_of, runs) if key in own}
    if sign in (":", "=", "!="):
        if not text:
            raise InputError(f"{key}{sign} needs a value")
        from fscil_tui.recipe.grid import grid_cells  # PyYAML would delay the first paint

        typed = [cell[0].partition("=")[2] for cell in grid_cells([f"{key}={text}"])]
        named = {each for each in values if any(is_spelled(each, one) for one in typed)}
        passing = values - named if sign == "!=" else named
    else:
        wanted = _parse_float(text, f"{key}{sign} needs a number, as in train.lr>0.02")
        numbers = [each for each in values if isinstance(each, int | float)]
        if values - {None} and all(isinstance(each, bool) for each in numbers):
            raise InputError(f"{key} is no number; write {key}={value_text(min(values, key=str))}")
        passing = {each for each in numbers if SIGNS[sign](each, wanted)}
    return lambda run: settings_of(run).get(key, ...) in passing


def _parse_float(text: str, message: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(message) from None


def _searchable_text(run: Listing) -> str:
    own = run.annotations
    texts = (run.run.name, run.recipe, run.status.state, *own.tags, own.note)
    return " ".join([*texts, *(run.info.overrides if run.info else ())]).casefold()
