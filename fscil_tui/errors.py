"""The two kinds of failure that users see as a message instead of a traceback."""

import errno
import os
from pathlib import Path

# Names an inherited file descriptor, to which a command writes the cause of its failure.
CAUSE_VARIABLE = "FSCIL_CAUSE_FD"

_FREE_SPACE = "Free some space (`fscil rm` deletes runs), or give --store a folder on another disk"
_GET_ACCESS = "Fix its permissions, or copy it to where you may read and write"
_HINTS = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EFBIG: "Raise the limit on the size of files, or give --store a folder on another disk",
    errno.EROFS: _GET_ACCESS,
    errno.EACCES: _GET_ACCESS,
    errno.EPERM: _GET_ACCESS,
}


class InputError(Exception):
    """Something the user gave is wrong. The message names the cause and the hint."""


class RunError(Exception):
    """Work that started from valid input could not finish."""


def explained(error: OSError, place: Path | None = None) -> str:
    """The cause and, where there is one, the hint. `place` serves if the error names no file."""
    cause = os.strerror(error.errno) if error.errno in _HINTS else error.strerror or str(error)
    told = ": ".join(map(str, filter(None, (error.filename or place, cause))))
    return f"{told}. {_HINTS[error.errno]}" if error.errno in _HINTS else told
