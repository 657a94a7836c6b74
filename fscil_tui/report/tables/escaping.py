"""Users' text as LaTeX that pdflatex sets with no package.

pylatexenc does not serve here: it writes commands that need font packages, and leaves `[` and `--`.
"""

import re
import unicodedata
from itertools import groupby

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SIGNS = {
    "\N{PLUS-MINUS SIGN}": r"\pm",
    "\N{MULTIPLICATION SIGN}": r"\times",
    "\N{MINUS SIGN}": "-",
    "\N{RIGHTWARDS ARROW}": r"\to",
    "\N{LESS-THAN OR EQUAL TO}": r"\leq",
    "\N{GREATER-THAN OR EQUAL TO}": r"\geq",
    "\N{ALMOST EQUAL TO}": r"\approx",
    "\N{CHECK MARK}": r"\surd",
}
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_KNOWN_TO_PDFLATEX = "ßæÆøØœŒłŁıµ°§¶†‡…·²³\u2013\u2014\u2018\u2019\u201c\u201d\u00a0"
_ONLY_WITH_UNICODE = r"\ifdefined\Umathcode "  # a primitive of XeTeX and LuaTeX


def _greek_letter(name: str) -> str:
    case = "CAPITAL" if name[0].isupper() else "SMALL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


_ESCAPES = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # else read as arguments of \\
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
    | {sign: f"${command}$" for sign, command in _SIGNS.items()}
    | {_greek_letter(name): f"$\\{name}$" for name in _GREEK.split()}
)


def latex_text(text: str) -> str:
    """Escape the text. What pdflatex cannot set prints as ??, so the document still compiles."""
    pieces = []
    for settable, characters in groupby(unicodedata.normalize("NFC", text), _pdflatex_can_set):
        if settable:
            pieces += [_ESCAPES.get(character, character) for character in characters]
        else:
            word = "".join(filter(str.isprintable, characters))
            pieces.append(rf"{_ONLY_WITH_UNICODE}{word}\else ??\fi{{}}" if word else " ")
    return re.sub("-(?=-)", "-{}", "".join(pieces))  # two would join as a dash


def latex_comment(text: str) -> str:
    """Return a one-line comment, since a line break would end it."""
    return f"% {' '.join(text.split())}"


def script_warning(latex: str) -> str | None:
    """Return a warning if `latex` has characters that pdflatex cannot set."""
    unsettable = dict.fromkeys(re.findall(re.escape(_ONLY_WITH_UNICODE) + r"(.+?)\\else", latex))
    if not unsettable:
        return None
    return (
        f"pdflatex cannot set {', '.join(list(unsettable)[:5])}, and prints ?? instead. Rename "
        "with --label, or compile with LuaLaTeX or XeLaTeX and a font for that script"
    )


def _pdflatex_can_set(character: str) -> bool:
    letter, *accents = list(unicodedata.normalize("NFD", character))
    is_latin = letter.isascii() and letter.isprintable()
    if is_latin and (not accents or (character < "\u0180" and accents[0] in _ACCENTS)):
        return True
    return character in _ESCAPES or character in _KNOWN_TO_PDFLATEX
