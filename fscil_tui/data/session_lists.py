"""The standard session lists of Tao et al. (2020), as the CEC repository distributes them."""

from dataclasses import dataclass
from pathlib import Path

from fscil_tui.data.download import Remote, download
from fscil_tui.data.folders import DataFolders, building
from fscil_tui.errors import InputError

BASE_URL = (
    "https://raw.githubusercontent.com/icoz69/CEC-CVPR2021/"
    "3a5d335f19349aa2e5fa75c88aa2c701b6e5513d/data/index_list"
)
SHA256 = {
    "cifar100": [
        "5f402fb2c5260a05bb02ea000f9b9e32f23e305281969afa6ea47a9a22b69cf7",
        "654db7b72e383a1aac94a4e570ea26c9f3cb8b7bf95a7aff2a9e1626f4e0b330",
        "a466c0f920549096435c9b298e9f52f2b4a676db34f2c54de04f4147759a2eea",
        "c2d0f0a6db516358055d448b1dd8033a778ae7ba30de78adbd8ea2e1b94282b0",
        "2907fe7d341f9f4da0c2cdf59bcf33a50619f41e9ebd3232fe2c6c11bc30bfa4",
        "87f70d04e01acb3ba0bbce24f84bf78ee905721d3609e53c5f11bf92d3237197",
        "70131153942c3a30418843097a482d0e24dedbaa394876b101db205a5099a595",
        "8bcefabac5ff2d3086e3cc097b306713661f07aa670ef3935570226293e1c2f1",
        "242fd41330db6081d11216a8324f92aebd64545b2171bd567a162a7521a62ed7",
    ],
}


@dataclass(frozen=True)
class SessionList:
    path: Path
    entries: dict[int, str]  # by line number


def read_lists(dataset: str, folders: DataFolders) -> list[SessionList]:
    """The user's lists, or else the standard ones, downloaded. The first is the base session."""
    relative = f"index_list/{dataset}"
    files = [f"session_{number}.txt" for number in range(1, len(SHA256[dataset]) + 1)]
    folder = folders.find(relative)
    if folder is None:
        folder = folders.download_target(relative)
        mend = f"Try again, or copy the CEC repository's data/{relative} to {folder}"
        with building(folder) as scratch:
            for file, digest in zip(files, SHA256[dataset], strict=True):
                remote = Remote(f"{BASE_URL}/{dataset}/{file}", "sha256", digest)
                download(remote, scratch / file, folders.on_download, mend)
    return [_read_list(folder / file) for file in files]


def _read_list(path: Path) -> SessionList:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except FileNotFoundError:
        raise InputError(
            f"{path} is missing. Restore it, or remove its folder to download the standard lists"
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    return SessionList(
        path, {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}
    )
