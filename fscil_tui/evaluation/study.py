"""Scoring a sweep or a run with further classifiers."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from fscil_tui import plugins
from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation import questions
from fscil_tui.evaluation.cells import score_missing
from fscil_tui.evaluation.draws import OnProgress
from fscil_tui.evaluation.finding import ReadOnce
from fscil_tui.evaluation.measuring import metric_code
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.recipes import evaluation_recipe
from fscil_tui.evaluation.stored_runs import BuildLearner, is_on_validation
from fscil_tui.recipe.classifier_grid import classifier_cells, is_comparison
from fscil_tui.recipe.identity import classifier_code, classifier_key, digest
from fscil_tui.recipe.idle_keys import Resolved, refuse_idle_keys
from fscil_tui.recipe.layers import Tree
from fscil_tui.store.names import check_name
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, ResolvedClassifier, Scoring, Sweep, by_key

logger = logging.getLogger(__name__)


def can_be_scored(run: Run) -> bool:
    """Whether it is done, or has failed only after its features were cached."""
    state = run.status().state
    return state == "done" or (state == "failed" and run.has_features)


def study_sweep(
    store: Store,
    sweep: Sweep,
    grid: Sequence[str],
    options: EvalOptions,
    builder_for: Callable[[Run], BuildLearner],
    on_progress: OnProgress,
) -> None:
    """Score a sweep's runs with the classifiers in `grid`, and add those to its scorings."""
    runs, own = list(map(store.run, sweep.run_names)), sweep.cells[0].protocol
    if unfinished := [run.name for run in runs if not can_be_scored(run)]:
        raise InputError(
            f"{unfinished[0]} is not done, so {sweep.name} is not whole; first run: "
            f"{questions.sweep_command(store, sweep)}"
        )
    if not options.on_validation:  # a grid on validation never moves to the test images
        options = replace(options, validation=own.validation, hold_out=own.hold_out)
    classifiers = classifier_cells(grid)
    needs_hold_out = not (is_comparison(classifiers) or options.on_validation)
    if needs_hold_out and not all(run.info().setting.validation for run in runs):
        raise InputError(
            "on the test images, only incremental.name may have several values, because a grid "
            "would choose settings on them. Sweep with data.hold_out=N for that"
        )
    if by_key(grid).keys() - {"incremental.name"}:
        _refuse_idle_keys([(store.run(c.runs[0]), c.incremental) for c in sweep.cells], classifiers)
    # All are resolved first, so that a slip in the last one costs no waiting.
    scorings = [
        Scoring(
            words=list(grid),
            overrides=overrides,
            classifiers=_resolved(store, sweep, overrides),
            protocol=options.protocol,
            metric_codes=_metric_codes(options),
            needs_hold_out=needs_hold_out,
        )
        for overrides in classifiers
    ]
    cells = [[questions.scored_cell(cell, each) for cell in sweep.cells] for each in scorings]
    try:
        failures = _score(store, [cell for own in cells for cell in own], builder_for, on_progress)
    finally:
        # A scoring that cannot be made must not hide the table of those that could.
        stored = {run.name: ReadOnce(run.path) for run in runs}
        begun = [
            scoring
            for scoring, own in zip(scorings, cells, strict=True)
            if any(stored[name].answer_to(cell) for cell in own for name in cell.runs)
        ]
        questions.record_scorings(store, sweep.name, begun)
    if failures:
        raise failures[0][1]


def study_run(
    store: Store,
    run: Run,
    grid: Sequence[str],
    options: EvalOptions,
    name: str | None,
    build_learner: BuildLearner,
    on_progress: OnProgress,
) -> Sweep:
    """Score a run with each cell of a grid, and keep that as a sweep. A cell may fail."""
    from fscil_tui.store.lifecycle import queue_lock  # slow to import, for a plain `eval`

    classifiers, typed = classifier_cells(grid), [run.name, *grid]
    if not (is_comparison(classifiers) or is_on_validation(run, options)):
        raise InputError(
            "KEY=A,B is a grid, and a grid on the test images would choose settings on them. Use "
            "a run with data.hold_out, or --validation on a frozen backbone. For a list, write "
            "KEY=[A,B]"
        )
    name = check_name(name or f"grid-{digest([*typed, *options.words()])[:6]}")
    # Explicit, so that it also holds for a later run of this name.
    options = replace(options, validation=options.validation or run.info().setting.validation)
    _refuse_idle_keys([(run, None)], classifiers)
    swept, cells = questions.varied_keys(classifiers), []
    for overrides in classifiers:
        classifier = evaluation_recipe(run, overrides).classifier
        cells.append(
            Cell(
                values={key: value for key, value in by_key(overrides).items() if key in swept},
                recipe=run.name,
                overrides=overrides,
                dataset=run.info().setting.dataset,
                incremental=classifier.model_dump(),
                classifier_code=classifier_code(classifier),
                runs=[run.name],
                protocol=options.protocol,
                metric_codes=_metric_codes(options),
            )
        )
    sweep = Sweep(name=name, kind="grid", words=typed, seeds=1, cells=cells)
    questions.check_name_is_open(store, sweep)
    failures = _score(store, cells, lambda run: build_learner, on_progress)
    for cell, error in failures:
        logger.warning("left out %s: %s", " ".join(cell.overrides), error)
    if len(failures) == len(cells):
        raise RunError("every cell of the grid failed")
    with queue_lock(store):
        questions.record_sweep(store, sweep)
    return sweep


def _score(
    store: Store,
    cells: list[Cell],
    builder_for: Callable[[Run], BuildLearner],
    on_progress: OnProgress,
) -> list[tuple[Cell, RunError]]:
    """Score the missing results, and return the cells that failed. Bad input raises at once."""
    total, done, failures = sum(len(cell.runs) for cell in cells), 0, []
    runs = list(map(store.run, dict.fromkeys(name for cell in cells for name in cell.runs)))
    with closing(score_missing(runs, cells, builder_for)) as scored:
        for cell, failure in scored:
            if isinstance(failure, InputError):
                raise failure
            failures += [(cell, failure)] if failure else []
            on_progress(done := done + 1, total)
    return failures


def _refuse_idle_keys(runs: list[tuple[Run, Tree | None]], classifiers: list[list[str]]) -> None:
    """Refuse a key that applies to no run. Each run comes with the settings to override."""
    refuse_idle_keys(
        [
            Resolved(evaluation_recipe(run, overrides, below).resolved, overrides)
            for run, below in runs
            for overrides in classifiers
        ]
    )


def _resolved(store: Store, sweep: Sweep, overrides: list[str]) -> list[ResolvedClassifier]:
    """Apply the overrides to each cell's classifier, which may not be its run's own."""
    classifiers = []
    for cell in {(c.dataset, classifier_key(c.incremental)): c for c in sweep.cells}.values():
        run = store.run(cell.runs[0])
        classifier = evaluation_recipe(run, overrides, below=cell.incremental).classifier
        classifiers.append(
            ResolvedClassifier(
                dataset=cell.dataset,
                below=cell.incremental,
                incremental=classifier.model_dump(),
                classifier_code=classifier_code(classifier),
            )
        )
    return classifiers


def _metric_codes(options: EvalOptions) -> dict[str, str | None]:
    if options.metrics:
        plugins.load_from_environment()
    return {name: metric_code(name) for name in options.metrics}
