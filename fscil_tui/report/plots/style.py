"""What all figures share: Matplotlib's settings, colours, wrapped text and fonts."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from rich.cells import cell_len, chop_cells

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 300,
    "savefig.bbox": "standard",  # whatever the user's matplotlibrc says, the width stays
    "pdf.fonttype": 42,  # conferences refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "text.usetex": False,
}
# Okabe and Ito's colour-blind-safe colours, then three of Paul Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"),
    *("#882255", "#999933", "#332288"),
)
LETTERS_PER_INCH = 13  # at 8 points, with room for wide ones
DEFAULT_FONT = "DejaVu Sans"
MOST_NAMED = 5


def wrapped(text: str, letters: int) -> str:
    """Wrap text into lines. Matplotlib's own wrapping reads $ as mathematics, despite STYLE."""
    lines = [""]
    for word in (part for whole in text.split(" ") for part in chop_cells(whole, letters)):
        if lines[-1] and cell_len(f"{lines[-1]} {word}") > letters:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    return "\n".join(lines)


def families_for(texts: Iterable[str]) -> tuple[list[str], str | None]:
    """Return font families that cover these texts, and a warning if some cannot be drawn."""
    texts = list(dict.fromkeys(texts))
    missing = {character for text in texts for character in text if character.isprintable()}
    missing -= _characters_in_font(font_manager.findfont(DEFAULT_FONT), missing)
    families = [DEFAULT_FONT]
    for font in sorted(font_manager.fontManager.ttflist, key=lambda f: "Sans" not in f.name):
        is_regular = font.style == "normal" and font.weight in (400, "normal")
        is_stand_in = font.name.startswith("Last Resort")  # it has a box for every character
        if missing and is_regular and not is_stand_in:
            if covered := _characters_in_font(font.fname, missing):
                families.append(font.name)
            missing -= covered
    if wrong := [text for text in texts if missing & set(text) or _is_drawn_backwards(text)]:
        return families, _undrawable_warning(wrong, lacks_font=bool(missing))
    return families, None


def _characters_in_font(path: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # removed since Matplotlib listed it
        return set()
    return {each for each in characters if font.scalable and font.get_char_index(ord(each))}


def _is_drawn_backwards(text: str) -> bool:
    from_the_right = any(unicodedata.bidirectional(each) in ("R", "AL") for each in text)
    return from_the_right and matplotlib.__version_info__ < (3, 11)


def _undrawable_warning(texts: list[str], *, lacks_font: bool) -> str:
    named = ", ".join(texts[:MOST_NAMED]) + (" and more" if len(texts) > MOST_NAMED else "")
    if not lacks_font:
        return f"{named} cannot be drawn from right to left; that needs Matplotlib 3.11 or later"
    return (
        f"no installed font has all the characters of {named}, so they are drawn as boxes. Rename "
        f"rows with --label, or install a font such as Noto and delete {matplotlib.get_cachedir()}"
    )
