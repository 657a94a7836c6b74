"""A plain Transformers folder for weights that come in another form.

Those are an adapter, an unmerged peft model, a single file, and a cached model whose safetensors
came from a pull request on the hub. The folder is temporary, and lasts as long as the process.
"""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import try_to_load_from_cache
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from fscil_tui.backbones import adapters
from fscil_tui.backbones.from_transformers import load_model, read_config, saved_class, unused_in
from fscil_tui.backbones.weight_files import WeightFile, check_only_heads
from fscil_tui.errors import InputError

WEIGHTS, PROCESSOR = "model.safetensors", "preprocessor_config.json"


def plain_source(source: str, architecture: str | None, alpha: float | None) -> str:
    """Return a source the library can load, converting a tensor file or LoRA weights first."""
    path = Path(source)
    files = sorted(path.iterdir()) if path.is_absolute() and path.is_dir() else [path]
    state = tuple((each, each.stat().st_mtime_ns) for each in files if each.is_absolute())
    return _plain_source(source, architecture, alpha, state)


@cache
def _plain_source(source: str, architecture: str | None, alpha: float | None, _: object) -> str:
    if not (path := Path(source)).is_absolute():
        return _with_cached_pull_request(source)
    if path.is_file():
        return _folder_from_tensors(_read_tensors(path, alpha), str(architecture))
    if adapters.has_adapter(path):
        return _folder_from_adapter(path, architecture)
    if (path / WEIGHTS).exists():
        with safe_open(path / WEIGHTS, "pt") as file:
            is_unmerged = any(".base_layer." in name for name in file.keys())  # noqa: SIM118
        if is_unmerged:
            tensors = adapters.without_lora(load_file(path / WEIGHTS), path, alpha)
            return _folder_from_tensors(tensors, source)
    return source


def _with_cached_pull_request(name: str) -> str:
    """Link in a pull request's cached safetensors, which Transformers cannot find offline."""
    config, own = (try_to_load_from_cache(name, file) for file in ("config.json", WEIGHTS))
    if not isinstance(config, str) or own is None or isinstance(own, str):
        return name
    snapshot = Path(config).parent
    requests = sorted(snapshot.parents[1].glob("refs/refs/pr/*"))
    found = [snapshot.with_name(each.read_text()) / WEIGHTS for each in requests]
    if len(found := list(filter(Path.exists, found))) != 1:
        return name
    return str(_folder_of_links([*snapshot.iterdir(), *found]))


def _folder_from_adapter(folder: Path, architecture: str | None) -> str:
    adapters.check_complete(folder)
    config = adapters.adapter_config(folder)
    base = architecture or config.get("base_model_name_or_path")
    if not architecture and any(folder.glob("model*.safetensors")):
        base = _folder_of_links([f for f in folder.iterdir() if not f.name.startswith("adapter_")])
    if not base:
        raise InputError(f"{folder} holds an adapter, and no base model; set backbone.architecture")
    base = str(base) if Path(base).exists() else _with_cached_pull_request(base)
    settings = read_config(base)
    name = (config.get("auto_mapping") or {}).get("base_model_class")
    kind: Any = getattr(transformers, name, None) if name else saved_class(settings)
    for key, each in load_file(folder / adapters.TENSORS).items():
        if key.endswith("classifier.weight"):
            settings.num_labels = len(each)
    kind = kind or transformers.AutoModel
    model, report = load_model(kind, base, settings, ignore_mismatched_sizes=True)
    lacking = [*report.missing, *report.resized, *unused_in(report, settings)]
    check_only_heads([name for name in lacking if "pooler." not in name], base)
    adapters.merged(model, folder).save_pretrained(target := _temp_folder())
    if any("pooler." in name for name in report.missing):  # it was made up
        _drop_pooler(target / WEIGHTS)
    _copy_processor(str(folder) if (folder / PROCESSOR).exists() else base, target)
    return str(target)


def _read_tensors(path: Path, alpha: float | None) -> dict[str, Tensor]:
    """Read the network's tensors from a file, without a training checkpoint's prefix."""
    file = WeightFile.read(path)
    prefixes = {name.partition("embeddings.")[0] for name in file.tensors if "embeddings." in name}
    if not prefixes:
        raise InputError(f"{path} has none of Transformers' names; try backbone.name=timm")
    prefix, *copies = file.trained_first(prefixes)
    own = {n.removeprefix(prefix): t for n, t in file.tensors.items() if n.startswith(prefix)}
    others = (name for name in file.tensors if not name.startswith((prefix, *copies)))
    check_only_heads(others, path)
    return adapters.without_lora(own, path.parent, alpha)


def _folder_from_tensors(tensors: dict[str, Tensor], architecture: str) -> str:
    read_config(architecture).save_pretrained(target := _temp_folder())
    own = {name: each.contiguous().clone() for name, each in tensors.items()}
    save_file(own, target / WEIGHTS, {"format": "pt"})
    _copy_processor(architecture, target)
    return str(target)


def _drop_pooler(file: Path) -> None:
    kept = {name: each.clone() for name, each in load_file(file).items() if "pooler." not in name}
    save_file(kept, file, {"format": "pt"})


def _copy_processor(source: str, target: Path) -> None:
    hub: Any = transformers.utils
    if found := hub.cached_file(source, PROCESSOR, _raise_exceptions_for_missing_entries=False):
        shutil.copyfile(found, target / PROCESSOR)


def _folder_of_links(files: list[Path]) -> Path:
    folder = _temp_folder()
    for file in files:
        (folder / file.name).symlink_to(file.resolve())
    return folder


def _temp_folder() -> Path:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="fscil-"), ignore_errors=True)
    return Path(folder)
