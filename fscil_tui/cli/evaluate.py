import signal
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.errors import InputError

if TYPE_CHECKING:
    from fscil_tui.evaluation.options import EvalOptions
    from fscil_tui.store.store import Store


class Measure(StrEnum):
    LAST = "last"
    MEAN = "mean"
    LAST_HARMONIC_MEAN = "last_harmonic_mean"


def evaluate(
    context: typer.Context,
    reference: Annotated[
        str, typer.Argument(metavar="RUN|SWEEP", autocompletion=common.run_and_sweep_names)
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KEY=VALUE]...",
            help="Such as incremental.name=class_mean,teen. On validation, any KEY=A,B is a grid.",
        ),
    ] = None,
    draws: Annotated[
        int | None, typer.Option(help="Resample the shots so many times, from 2 to 10,000.")
    ] = None,
    draw_seed: Annotated[int, typer.Option(help="The same seed gives the same draws.")] = 0,
    shuffle_classes: Annotated[
        bool, typer.Option("--shuffle-classes", help="Also draw the order of the novel classes.")
    ] = False,
    way: Annotated[
        str | None, typer.Option(metavar="N[,N...]", help="Classes in a session, or in each.")
    ] = None,
    shot: Annotated[
        str | None,
        typer.Option(
            metavar="N[,N...]", help="Images of a novel class, or of those in each session."
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[,NAME...]", help="Also measure auroc, fpr95 or your own."),
    ] = None,
    validation: Annotated[
        bool, typer.Option("--validation", help="Use base training images alone, not test ones.")
    ] = False,
    hold_out: Annotated[
        int | None,
        typer.Option(help="Validate with so many held-out base classes; a third by default."),
    ] = None,
    rank_by: Annotated[
        Measure, typer.Option(metavar="MEASURE", help="What a grid is ranked by.")
    ] = Measure.LAST,
    name: Annotated[str | None, typer.Option(help="A name for a grid on one run.")] = None,
    device: common.DeviceOption = "auto",
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Run the sessions again after base training, and keep the result beside the others.

    In JSON, `draws` has `count`, `seed`, `shuffle_classes`, `pool` (the fewest images that a
    class's shots came from), `fingerprint`, `intervals` (by metric and session) and `estimates`.
    The estimates are `{mean, deviation, interval}` for `last`, `mean` and `last_harmonic_mean`. A
    grid has at most 1,000 cells, and prints `run`, `sweep`, `rank_by`, `best` (its overrides) and
    `cells` (the results, best first).
    """
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.evaluation import questions, stored_runs, study
    from fscil_tui.evaluation.options import EvalOptions, counts_in
    from fscil_tui.inference.learners import learner_builder
    from fscil_tui.recipe.classifier_grid import classifier_cells
    from fscil_tui.report.results.stored import find_sweep
    from fscil_tui.report.tables.grids import Grid
    from fscil_tui.runner.stopping import ENDING_SIGNALS

    for number in ENDING_SIGNALS:  # the end of a job should keep the draws, as Ctrl-C does
        previous_handler = signal.signal(number, signal.default_int_handler)
        context.call_on_close(partial(signal.signal, number, previous_handler))
    sizes = counts_in(way, "--way"), counts_in(shot, "--shot")
    options = EvalOptions(
        draws, draw_seed, shuffle_classes, *sizes, validation, hold_out, metric or ()
    )
    overrides, store = overrides or [], common.open_store(store_path)
    cells, sweep = classifier_cells(overrides), find_sweep(store, reference)
    if name is not None and (sweep or len(cells) == 1):
        raise InputError("--name names a grid on one run, such as incremental.name=teen,whitened")
    builder_for = partial(learner_builder, store, device=device, data=data)
    if sweep:
        with progress_display() as display:
            on_progress = partial(display.show_transfer, "evaluations")
            builder_for = partial(builder_for, tell=display.print)
            study.study_sweep(store, sweep, overrides, options, builder_for, on_progress)
        _print_sweep_results(store, sweep.name, options, as_json)
        return
    run = store.find(reference)
    with progress_display() as display:
        build = builder_for(run, tell=display.print)
        on_progress = partial(display.show_transfer, "draws" if len(cells) == 1 else "cells")
        if len(cells) == 1:
            number = stored_runs.evaluate(
                run, cells[0], options=options, build_learner=build, on_progress=on_progress
            )
        else:
            sweep = study.study_run(store, run, overrides, options, name, build, on_progress)
    if sweep is None:
        common.print_result(run, number, as_json)
        return
    if not stored_runs.is_on_validation(run, options):
        _print_sweep_results(store, sweep.name, options, as_json)
    elif as_json:
        common.print_json(Grid.read(store, sweep, rank_by).as_json())
    else:
        common.console().print(Grid.read(store, sweep, rank_by).for_terminal())
    kept_as = questions.reference_to(store, sweep)
    common.tell(f"this grid is kept; compare, plot, eval and pack take it as {kept_as}")


def _print_sweep_results(store: "Store", sweep: str, options: "EvalOptions", as_json: bool) -> None:
    from fscil_tui.report.exports.comparisons import exported
    from fscil_tui.report.formats import TableOptions
    from fscil_tui.report.results.selection import NONE, Choices, comparisons_for
    from fscil_tui.report.tables.comparisons import terminal_comparisons

    columns = ",".join(["last", "mean", "base", "novel", "harmonic", *options.metrics])
    tables = comparisons_for(store, [f"sweep:{sweep}"], Choices(metric=columns, published=[NONE]))
    if as_json:
        print(exported(tables, "json", TableOptions()), end="")
    else:
        console = common.console()
        console.print(terminal_comparisons(tables, console.width))
