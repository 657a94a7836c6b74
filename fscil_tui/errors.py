"""The two kinds of failure that users see as a message instead of a traceback."""

import errno
import os
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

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
    """A fault in something the user gave. The message names the cause and what to do."""


class RunError(Exception):
    """A failure of work that started from valid input."""


def explained(error: OSError, place: Path | None = None) -> str:
    """Return an OS error's cause and any hint. `place` serves if the error names no file."""
    cause = os.strerror(error.errno) if error.errno in _HINTS else error.strerror or str(error)
    told = ": ".join(map(str, filter(None, (error.filename or place, cause))))
    return f"{told}. {_HINTS[error.errno]}" if error.errno in _HINTS else told


def first_problem(error: "ValidationError") -> str:
    """Name the first value of a record that is wrong, and say why."""
    problem = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), reworded(problem["msg"])]))


def reworded(message: str) -> str:
    """Restyle a pydantic or Typer message as ours: no prefix, capital or full stop."""
    message = message.removeprefix("Value error, ").removeprefix("Input ").removesuffix(".")
    return message[:1].lower() + message[1:]


def error_chain(error: BaseException) -> list[BaseException]:
    """List the errors that led to this one, first to last, also those that `from None` hides."""
    chain = [error]
    while (earlier := chain[0].__cause__ or chain[0].__context__) and earlier not in chain:
        chain.insert(0, earlier)
    return chain


def whole_traceback(error: BaseException) -> str:
    texts = ("".join(traceback.format_exception(each, chain=False)) for each in error_chain(error))
    return "\nThat led to:\n\n".join(texts).rstrip()


def first_and_last(error: BaseException) -> str:
    """Sum up a chain of errors in a line. On CUDA, the last often only points to the first."""
    lines = [f"{type(each).__name__}: {each}".splitlines()[0][:200] for each in error_chain(error)]
    return "; then ".join(dict.fromkeys([lines[0], lines[-1]]))
