"""Fonts for names in scripts that Matplotlib's own does not cover."""

import unicodedata
from collections.abc import Iterable

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

DEFAULT = "DejaVu Sans"
MOST_NAMED = 5


def families_for(texts: Iterable[str]) -> tuple[list[str], str | None]:
    """The families to draw these in, and a warning if some will still not be drawn properly."""
    texts = list(dict.fromkeys(texts))
    missing = {character for text in texts for character in text if character.isprintable()}
    missing -= _covered(font_manager.findfont(DEFAULT), missing)
    families = [DEFAULT]
    for font in sorted(font_manager.fontManager.ttflist, key=lambda f: "Sans" not in f.name):
        is_regular = font.style == "normal" and font.weight in (400, "normal")
        is_stand_in = font.name.startswith("Last Resort")  # it has a box for every character
        if missing and is_regular and not is_stand_in:
            if covered := _covered(font.fname, missing):
                families.append(font.name)
            missing -= covered
    if wrong := [text for text in texts if missing & set(text) or _is_drawn_backwards(text)]:
        return families, _warning(wrong, lacks_font=bool(missing))
    return families, None


def _covered(path: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # removed since Matplotlib listed it
        return set()
    return {each for each in characters if font.scalable and font.get_char_index(ord(each))}


def _is_drawn_backwards(text: str) -> bool:
    from_the_right = any(unicodedata.bidirectional(each) in ("R", "AL") for each in text)
    return from_the_right and matplotlib.__version_info__ < (3, 11)


def _warning(texts: list[str], *, lacks_font: bool) -> str:
    named = ", ".join(texts[:MOST_NAMED]) + (" and more" if len(texts) > MOST_NAMED else "")
    if not lacks_font:
        return f"{named} cannot be drawn from right to left; that needs Matplotlib 3.11 or later"
    return (
        f"no installed font has all the characters of {named}, so they are drawn as boxes. Rename "
        f"rows with --label, or install a font such as Noto and delete {matplotlib.get_cachedir()}"
    )
