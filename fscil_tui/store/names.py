"""What may name a run or a sweep. Such a name is also that of a file."""

import re

from fscil_tui.errors import InputError

MAX_NAME_BYTES = 120
_FORBIDDEN = re.compile(r'[/\\:*?"<>|@\x00-\x1f\x7f]|^[.\-\s]|[.\s]$')


def check_name(name: str) -> str:
    if not name or name == "last" or _FORBIDDEN.search(name) or not name.isprintable():
        raise InputError(
            f"{name!r} cannot name a run or a sweep: it must not be 'last', hold any of "
            '/\\:*?"<>|@, start with a dash, or start or end with a dot or a space'
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(f"a name may take at most {MAX_NAME_BYTES} bytes")
    return name
