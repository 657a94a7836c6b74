"""What a pack may hold. It is a ZIP file with the store's own folders, and pack.json."""

import re

from pydantic import Field

from fscil_tui.errors import InputError
from fscil_tui.store.records import Record
from fscil_tui.store.sweeps import Name

MANIFEST = "pack.json"
MAX_FILES = 100_000
MAX_BYTES = 64 * 2**30
MAX_RECORD_BYTES = 64 * 2**20  # of a file that is read whole
CHUNK_BYTES = 2**20

_PART = r"(?!\.\.?(/|$))[^/\\:\x00-\x1f]+"
_RUN_FILE = re.compile(
    r"(run|status|provenance|images|best_epoch|annotations)\.json|recipe\.yaml|events\.jsonl|log\.txt"
    r"|(checkpoint|sessions)\.safetensors|(features|outline)\.h5|(probe|awaited)\.npz"
    r"|results/[0-9]{1,9}\.(json|npz|learner\.npz|safetensors)"
    rf"|plugins/[0-9a-f]+(\.json|(/{_PART})+)"
)


class Manifest(Record):
    """pack.json: the names of the runs and sweeps that a pack holds."""

    runs: list[Name] = Field(min_length=1)
    sweeps: list[Name] = Field(default=[])


def is_run_file(path: str) -> bool:
    """Whether a run's folder may hold this path. No path that leaves the folder passes."""
    return bool(_RUN_FILE.fullmatch(path))


def check_limits(pack: object, sizes: dict[str, int]) -> None:
    """Refuse a pack whose files, at these unpacked `sizes`, are too many or too large."""
    if len(sizes) > MAX_FILES or sum(sizes.values()) > MAX_BYTES:
        raise InputError(
            f"{pack} has {len(sizes):,} files of {sum(sizes.values()) / 2**30:,.1f} GiB; a pack's "
            f"limits are {MAX_FILES:,} files and {MAX_BYTES >> 30} GiB"
        )
    for name, size in sizes.items():
        if name.endswith((".json", ".yaml")) and size > MAX_RECORD_BYTES:
            raise InputError(f"{pack}: {name} is over the limit of {MAX_RECORD_BYTES >> 20} MiB")
