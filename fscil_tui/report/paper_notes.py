"""Which notes a paper prints: only those that make a row incomparable with the others.

A method's own settings, and remarks on where a published number was read, go into comments. Any
note that is not known to be of those kinds is printed.
"""

import re
from collections.abc import Sequence

_OWN_RECIPE = "own recipe"
_WHICH = re.compile(r"^(seeds? [\d, ]+|at [^:]+): ")  # of a pool, or of a grid's line
_INCOMPARABLE_KEYS = ["data.base_images", "data.shot_seed", "backbone.weights", "transform.size"]
_SETTING = re.compile(
    rf"(?!({'|'.join(map(re.escape, _INCOMPARABLE_KEYS))})=)[a-z_]+(\.\w+)*="
    rf"|{_OWN_RECIPE}$|more epochs |imported features$"
)
_ON_SOURCES = re.compile(
    r"quoted from |read in an? |printed without |later version of |matches neither "
    r"|the (source|paper|row|README|log|TOPIC repository|CTRL-FSCIL paper's) "
)


def split_notes(notes: Sequence[str], kind: str) -> tuple[list[str], list[str]]:
    """The notes to print, and those for a comment. `kind` is the row's."""
    if kind in ("published", "reproduced"):  # a CSV's cell holds them all
        notes = [part for note in notes for part in note.split("; ")]
    printed: list[str] = []
    comments: list[str] = []
    for note in notes:
        bare = _WHICH.sub("", note)
        is_own_length = bare.startswith("fewer epochs ") and _OWN_RECIPE in notes
        is_aside = (_ON_SOURCES if kind == "published" else _SETTING).match(bare)
        (comments if is_aside or is_own_length else printed).append(note)
    return printed, comments
