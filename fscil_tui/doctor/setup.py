"""Checks of versions, the driver, the store and the data sets, without torch or downloads."""

import platform
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, distributions, version
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pynvml

from fscil_tui import __version__
from fscil_tui.data.datasets import cifar100, cub200, mini_imagenet
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.fetching.local_copy import find_copy
from fscil_tui.doctor import Finding
from fscil_tui.errors import InputError
from fscil_tui.files import locked
from fscil_tui.memory import gibibytes

NEEDED = ("torch", "torchvision", "numpy", "textual")
OPTIONAL = {
    "timm": "timm's backbones",
    "transformers": "Hugging Face backbones",
    "peft": "LoRA",
    "submitit": "sweep --slurm",
}
LITTLE_SPACE = 2**30
_DOWNLOADED = "The first run downloads it; or give --data the folder with your copy"
DATA_SETS = {
    "cifar100": (cifar100.ON_DISK, _DOWNLOADED),
    "cub200": (cub200.ON_DISK, _DOWNLOADED),
    "mini_imagenet": (mini_imagenet.ON_DISK, "It has no public download; give --data your copy"),
}


def software() -> Iterator[Finding]:
    system = f"{platform.system()} {platform.machine()}"
    text = f"{__version__}, Python {platform.python_version()}, {system}"
    packages = dict(sorted((str(each.name), each.version) for each in distributions()))
    yield Finding("fscil-tui", "ok", text, details={"packages": packages})
    if platform.system() == "Windows":
        yield Finding("system", "problem", "native Windows is not supported", "Use WSL")
    for name in (*NEEDED, *OPTIONAL):
        try:
            yield Finding(name, "ok", version(name))
        except PackageNotFoundError:
            if name in OPTIONAL:
                hint = f"For {OPTIONAL[name]}: pip install {name}"
                yield Finding(name, "note", "not installed", hint)
            else:
                yield Finding(name, "problem", "not installed", f"pip install {name}")


def nvidia_driver() -> tuple[Finding, int]:
    """Check the driver, and count the GPUs that it knows."""
    try:
        pynvml.nvmlInit()
        major, minor = divmod(pynvml.nvmlSystemGetCudaDriverVersion() // 10, 100)
        text = f"{pynvml.nvmlSystemGetDriverVersion()}, for CUDA up to {major}.{minor}"
        return Finding("NVIDIA driver", "ok", text), pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        hint = "If this machine has an NVIDIA GPU, make nvidia-smi work first"
        return Finding("NVIDIA driver", "note", f"none ({error})", hint), 0


def store_space(store: Path) -> Finding:
    existing = next(folder for folder in (store, *store.parents) if folder.exists())
    free, hint = psutil.disk_usage(str(existing)).free, "Give --store another folder"
    try:
        with TemporaryDirectory(prefix=".", dir=existing) as trial, locked(Path(trial, "lock")):
            pass
    except InputError:
        hint += ", or have this disk mounted with locks"
        return Finding("store", "problem", f"{store} is on a disk without file locks", hint)
    except OSError as error:
        return Finding("store", "problem", f"{store} cannot be written ({error.strerror})", hint)
    if free < LITTLE_SPACE:
        return Finding("store", "problem", f"{store}, only {gibibytes(free)} free", hint)
    return Finding("store", "ok", f"{store}, {gibibytes(free)} free")


def data_sets(folders: DataFolders) -> Iterator[Finding]:
    """Report for each known data set whether a whole copy is on this machine."""
    for name, (wanted, hint) in DATA_SETS.items():
        try:
            copy = find_copy(wanted, folders)
        except InputError as error:
            yield Finding(name, "problem", str(error))
            continue
        if copy is None:
            yield Finding(name, "note", "not found", hint)
        elif not wanted.holds_it(copy):
            text = f"{copy} lacks {wanted.contents}"
            yield Finding(name, "problem", text, "Give --data a whole copy")
        elif folders.find_lists(name) is None:
            text = f"{copy}, without its session lists"
            yield Finding(name, "note", text, "The first run downloads them")
        else:
            yield Finding(name, "ok", str(copy))
