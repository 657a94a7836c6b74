"""`fscil pack`, `unpack` and `verify`. docs/sharing.md describes them."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fscil_tui.cli import common
from fscil_tui.errors import InputError, RunError
from fscil_tui.wording import counted, first_few

if TYPE_CHECKING:
    from fscil_tui.sharing.layout import Manifest
    from fscil_tui.sharing.verifying import Verdict

PackArgument = Annotated[Path, typer.Argument(metavar="FILE.zip", help="From `fscil pack`.")]
MEANINGS = {
    "weights": "From weights: the pack's model read your copy of the data, and its features were "
    "scored. Base training was not repeated.",
    "features": "From features: the pack's own features were scored. That cannot show which "
    "images or model they came from.",
}


def pack(
    references: Annotated[
        list[str],
        typer.Argument(metavar="RUN|SWEEP...", autocompletion=common.run_and_sweep_names),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.zip", help="The pack.")],
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out host names, user names and paths.")
    ] = False,
    no_features: Annotated[
        bool,
        typer.Option("--no-features", help="Leave them out; they come back on first use."),
    ] = False,
    force: common.ForceOption = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Write runs and sweeps into one file, with their results, features and weights.

    A pack holds at most 100,000 files and 64 GiB, and no JSON or YAML file over 64 MiB. A run that
    is still going cannot be packed.
    """
    from fscil_tui.sharing import packing

    store = common.open_store(store_path)
    manifest = packing.pack(
        store, references, output, anonymous=anonymous, force=force, with_features=not no_features
    )
    print(output, flush=True)
    common.tell(f"packed {_contents(manifest)}: {output.expanduser().stat().st_size / 1e6:,.1f} MB")


def unpack(file: PackArgument, store_path: common.StoreOption = common.DEFAULT_STORE) -> None:
    """Add a pack's runs and sweeps to the store. Nothing in it is run."""
    from fscil_tui.sharing import unpacking

    manifest, present = unpacking.unpack(common.open_store(store_path), file)
    already = f"; the store already had {first_few(present)}" if present else ""
    common.tell(f"unpacked {_contents(manifest)}{already}")


def verify(
    file: PackArgument,
    basis: Annotated[
        Literal["weights", "features"] | None,
        typer.Option("--from", help="By default the weights, unless a run has none."),
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(min=0, max=99, help="In points; by default what the near ties allow."),
    ] = None,
    device: common.DeviceOption = "auto",
    as_json: common.JsonOption = False,
    plugin: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE.py", help="Run this file; repeatable, also for its versions."),
    ] = None,
    run_plugins: Annotated[
        bool,
        typer.Option("--run-plugins", help="Run the pack's own plug-ins. They can do anything."),
    ] = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Score a pack's results again, and print claimed beside found. Exits 1 on a difference.

    For each result, --json prints `result`, `from`, `claimed`, `found`, `difference`, `agrees`,
    `faults`, `cause`, `setting` and `marks`.
    """
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.sharing.verifying import Verifier

    store = common.open_store(store_path)
    with progress_display() as display:
        on_progress = partial(display.show_transfer, "features")
        verifier = Verifier(
            store,
            data,
            device,
            basis,
            tolerance,
            plugin or [],
            run_plugins,
            display.print,
            on_progress,
        )
        verdicts = verifier.verdicts(file)
    if as_json:
        common.print_json(list(map(_as_json, verdicts)))
    else:
        _print_table(verdicts)
    if faults := [f"{each.name}: {'; '.join(each.faults)}" for each in verdicts if each.faults]:
        raise RunError("\n".join(["these results are not as claimed:", *faults[:10]]))
    if causes := [f"{each.name}: {each.cause}" for each in verdicts if each.cause]:
        raise InputError("\n".join(["these results cannot be checked here:", *causes[:10]]))


def _contents(manifest: "Manifest") -> str:
    runs = counted(len(manifest.runs), "run")
    noun = "sweeps" if len(manifest.sweeps) > 1 else "sweep"
    return f"{runs} and the {noun} {first_few(manifest.sweeps)}" if manifest.sweeps else runs


def _as_json(verdict: "Verdict") -> dict[str, Any]:
    return {
        "result": verdict.name,
        "from": verdict.basis,
        "claimed": verdict.claimed.accuracy,
        "found": verdict.found.accuracy if verdict.found else None,
        "difference": verdict.difference,
        "agrees": verdict.agrees,
        "faults": verdict.faults,
        "cause": verdict.cause,
        "setting": verdict.found.setting.label() if verdict.found else None,
        "marks": list(map(str, verdict.found.marks)) if verdict.found else None,
    }


def _print_table(verdicts: "list[Verdict]") -> None:
    from rich.table import Column
    from rich.text import Text

    from fscil_tui.report.table import number_text
    from fscil_tui.report.tables.terminal import plain_table

    rows = []
    for each in verdicts:
        found = each.found.accuracy[-1] if each.found else None
        numbers = map(number_text, (each.claimed.accuracy[-1], found, each.difference))
        outcome = {True: "agrees", False: "DIFFERS", None: "not checked"}[each.agrees]
        rows.append([each.name, each.basis or "", *numbers, outcome])
    numeric = (Column(title, justify="right") for title in ("claimed", "found", "off by"))
    console = common.console()
    console.print(plain_table(["result", "from", *numeric, ""], rows))
    for each in verdicts:
        if each.found:
            setting = "; ".join([each.found.setting.label(), *map(str, each.found.marks)])
            console.print(Text(f"{each.name} was tested on {setting}"))
    legend = (
        "Claimed and found are of the last session. Off by is the most in any session or metric."
    )
    meanings = (text for basis, text in MEANINGS.items() if any(v.basis == basis for v in verdicts))
    console.print(" ".join([legend, *meanings]), style="dim")
