"""Writing runs and sweeps into a pack, one piece of one file at a time."""

import logging
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fscil_tui.errors import InputError
from fscil_tui.files import output_file, remove_scratch_files, replacing
from fscil_tui.plugins.copies import component_names, copies_in
from fscil_tui.recipe.identity import code_digest
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import stored_layer, training_recipe
from fscil_tui.report.results.stored import find_sweep, named_results
from fscil_tui.sharing.anonymous import LEFT_OUT, Anonymiser
from fscil_tui.sharing.layout import CHUNK_BYTES, MANIFEST, Manifest, check_limits, is_run_file
from fscil_tui.store.records import LIVE
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

log = logging.getLogger(__name__)

RECORDS = (".json", ".jsonl", ".yaml")
ARRAYS = ("features.h5", ".npz", ".safetensors")  # these hardly compress


def pack(
    store: Store,
    references: Sequence[str],
    path: Path,
    *,
    anonymous: bool,
    force: bool,
    with_features: bool = True,
) -> Manifest:
    """Pack these runs and sweeps. A run has all of its results, unless they are named as RUN@N."""
    target = output_file(path, force=force)
    chosen: dict[Run, set[int]] = {}
    for reference in references:
        for run, number in named_results(store, [reference]):
            numbers = [number] if number and "@" in reference else run.result_numbers()
            chosen.setdefault(store.run(run.name), set()).update(numbers)
    runs = list(chosen)
    sweeps = dict.fromkeys(s.name for each in references if (s := find_sweep(store, each)))
    if not runs:
        raise InputError(f"there is nothing to pack: {', '.join(references)} has no runs")
    for run in runs:
        if (state := run.status().state) in (*LIVE, "damaged"):
            raise InputError(f"{run.name} is {state}; only runs at rest can be packed")
    manifest = Manifest(runs=[run.name for run in runs], sweeps=list(sweeps))
    anonymiser = Anonymiser(store, runs) if anonymous else None
    for name in (*manifest.runs, *manifest.sweeps):
        if anonymiser and (found := anonymiser.name_in(name)):
            raise InputError(
                f"the name {name} holds {found!r}, a user's or a host's name; it cannot go into "
                "an anonymous pack"
            )
    files = [file for run in runs for file in _files_to_pack(run, chosen[run], anonymiser)]
    files += [store.sweep_file(name) for name in sweeps]
    members = {file.relative_to(store.path).as_posix(): file for file in files}
    with TemporaryDirectory() as folder:
        for run in runs:
            if not with_features:
                _leave_out_features(run, members, Path(folder))
            elif run.has_only_outline:
                log.warning("%s came without its features, so this pack has none either", run.name)
        check_limits(path, {name: file.stat().st_size for name, file in members.items()})
        _write_pack(target, manifest, members, anonymiser)
    return manifest


def _write_pack(
    target: Path, manifest: Manifest, members: dict[str, Path], anonymiser: Anonymiser | None
) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    remove_scratch_files(target)
    with replacing(target) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest.model_dump_json(indent=2))
        for name, file in members.items():
            member = zipfile.ZipInfo(name)  # without the file's time, which tells the time zone
            is_array = name.endswith(ARRAYS)
            member.compress_type = zipfile.ZIP_STORED if is_array else zipfile.ZIP_DEFLATED
            member.external_attr = 0o644 << 16
            is_record = file.suffix in RECORDS and not _is_plugin_source(name.split("/", 2)[-1])
            chunks = anonymiser.rewritten(file) if anonymiser and is_record else _chunks(file)
            with archive.open(member, "w", force_zip64=True) as written:
                for chunk in chunks:
                    written.write(chunk)


def _leave_out_features(run: Run, members: dict[str, Path], folder: Path) -> None:
    """Replace features that can be extracted again with an outline, written in `folder`."""
    from fscil_tui.store.features import write_features
    from fscil_tui.store.run_features import stored_features

    if (name := f"runs/{run.name}/{run.features_file.name}") not in members:
        return
    if not (recipe := _recipe_to_extract_with(run)):
        log.warning("kept the features of %s, since the pack could not give them again", run.name)
        return
    if recipe.data.paths():
        log.warning(
            "without its features, %s can score and predict only beside your images", run.name
        )
    outline = folder / f"{run.name}.h5"
    write_features(outline, stored_features(run, only_labels=True).outline())
    del members[name]
    members[f"runs/{run.name}/{run.outline_file.name}"] = outline


def _recipe_to_extract_with(run: Run) -> Recipe | None:
    """Return the run's recipe if it has the data set, model and probe that extraction needs."""
    if not (run.info().has_own_data and run.probe_file.exists()):
        return None
    recipe = training_recipe(stored_layer(run.recipe_file))
    return recipe if run.checkpoint_file.exists() or not recipe.method.trains else None


def _files_to_pack(run: Run, numbers: set[int], anonymiser: Anonymiser | None) -> list[Path]:
    unused = tuple(f"plugins/{each}" for each in _unused_plugins(run, numbers))
    files = {each.relative_to(run.path).as_posix(): each for each in sorted(run.path.rglob("*"))}
    files = {
        name: file
        for name, file in files.items()
        if file.is_file() and is_run_file(name) and "__pycache__" not in name
        if not name.startswith("results/") or int(file.name.partition(".")[0]) in numbers
        if not name.startswith(unused)
    }
    if anonymiser is None:
        return list(files.values())
    for copy in copies_in(run.plugins_folder):
        own = [name for name in files if name.startswith(f"plugins/{copy.digest}")]
        sources = filter(_is_plugin_source, own)
        texts = (name + files[name].read_text("utf-8", "replace") for name in sources)
        if any(map(anonymiser.betrays, texts)):
            log.warning("left out the plug-in %s, whose source holds a name or a path", copy.file)
            files = {name: file for name, file in files.items() if name not in own}
    return [file for name, file in files.items() if name not in LEFT_OUT]


def _unused_plugins(run: Run, numbers: set[int]) -> set[str]:
    """Return the digests of the plug-in copies that neither training nor these results need."""
    copies = copies_in(run.plugins_folder)
    names = dict(component_names(stored_layer(run.recipe_file).values))
    if numbers:  # without any, it has yet to be scored with its own classifier
        names.pop("incremental", None)
    used = [c for c in copies if any(names[key] in c.names.get(key, []) for key in names)]
    for result in (each for number, each in run.results().items() if number in numbers):
        name, code = result.incremental.get("name"), result.classifier_code
        versions = [each for each in copies if name in each.names.get("incremental", [])]
        used += [each for each in versions if code_digest(each.digest, []) == code] or versions
        used += [each for each in copies if {*each.names.get("metric", [])} & {*result.metrics}]
    return {each.digest for each in copies if each not in used}


def _is_plugin_source(name: str) -> bool:
    """Whether this file of a run is part of a plug-in's source, which its digest covers."""
    return name.startswith("plugins/") and name.count("/") > 1


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
