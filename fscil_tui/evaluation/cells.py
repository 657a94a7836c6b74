"""Scoring a sweep's missing results, on all cores."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from fscil_tui.classifiers import CLASSIFIERS
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation import workers
from fscil_tui.evaluation.evaluation import Evaluation
from fscil_tui.evaluation.finding import ReadOnce
from fscil_tui.evaluation.finished_draws import FinishedDraws
from fscil_tui.evaluation.measuring import plug_in_among
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.recipes import EvalRecipe, evaluation_recipe, recipe_with
from fscil_tui.evaluation.results import keep_result
from fscil_tui.evaluation.scoring import score
from fscil_tui.evaluation.stored_runs import BuildLearner, eval_inputs, on_features
from fscil_tui.store.records import RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.sweeps import Cell
from fscil_tui.threads import one_thread

Failure = InputError | RunError
Question = tuple[Run, Cell]
OnStep = Callable[[int, object], None]


@dataclass(frozen=True)
class _Answer:
    """A cell's unstored result on one run. Equality compares only the accuracies."""

    accuracy: list[float]
    info: RunInfo = field(compare=False)
    recipe: EvalRecipe = field(compare=False)
    evaluation: Evaluation = field(compare=False)


def score_missing(
    runs: Sequence[Run],
    cells: Sequence[Cell],
    builder_for: Callable[[Run], BuildLearner] = lambda run: on_features,
    on_step: OnStep = lambda *progress: None,
) -> Generator[tuple[Cell, Failure | None], None, None]:
    """Score and store the missing results, yielding (cell, failure) for each run of each cell."""
    stored = {run.name: ReadOnce(run.path) for run in runs}

    def answer_here(question: Question) -> _Answer | Failure | None:
        run, cell = question
        if stored[run.name].answer_to(cell) is not None:  # by the result of an earlier cell
            return None
        try:
            return _score_cell(question, builder_for(run), on_step)
        except (InputError, RunError) as error:
            return error

    # One classifier's cells take about the same time, which the workers' start is judged by.
    for _, alike in groupby(cells, key=lambda cell: cell.incremental.get("name")):
        missing = []
        for cell, name in ((c, name) for c in alike for name in c.runs if name in stored):
            if stored[name].answer_to(cell) is None:
                missing.append((Run(stored[name].path), cell))
            else:
                yield cell, None
        with closing(_answers(missing, answer_here)) as answers:
            for (run, cell), answer in zip(missing, answers, strict=True):
                if isinstance(answer, _Answer):
                    yield cell, _store_answer(stored[run.name], cell, answer)
                else:
                    yield cell, answer


def _answers(
    questions: list[Question], answer_here: Callable[[Question], _Answer | Failure | None]
) -> Generator[_Answer | Failure | None, None, None]:
    """Score the questions in parallel, unless their draws would use the cores better."""
    if not questions:
        return
    cell = questions[0][1]
    name, draws = str(cell.incremental.get("name")), cell.protocol.draws or 1
    is_wide = len(questions) >= draws or len(questions) >= workers.usable_cores() > 1
    yield from workers.outcomes(
        partial(_score_cell, build_learner=on_features, on_step=lambda *progress: None),
        questions,
        here=answer_here,
        plug_in=plug_in_among(name, list(cell.metric_codes)),
        spread=is_wide and not _trains_on_images(name),
    )


def _score_cell(question: Question, build_learner: BuildLearner, on_step: OnStep) -> _Answer:
    run, cell = question
    info, recipe, options = run.info(), _recipe_for(cell, run), _options_of(cell)
    inputs, classifier = eval_inputs(run, options), recipe.classifier
    learner, finished = build_learner(inputs, classifier), FinishedDraws(run, classifier, options)
    with nullcontext() if isinstance(classifier, ImageClassifier) else one_thread():
        scored = score(inputs, learner, on_session=on_step, on_progress=on_step, finished=finished)
    return _Answer(scored.scores.accuracy, info, recipe, scored)


def _store_answer(stored: ReadOnce, cell: Cell, answer: _Answer) -> Failure | None:
    run = Run(stored.path)
    try:
        if stored.answer_to(cell) is None:
            stored.note(keep_result(run, answer.info, answer.recipe, answer.evaluation))
        FinishedDraws(run, answer.recipe.classifier, _options_of(cell)).remove()
    except (InputError, RunError) as error:
        return error
    return None


def _trains_on_images(name: str) -> bool:
    try:
        return issubclass(CLASSIFIERS.load(name), ImageClassifier)
    except ValueError:  # an unknown name, which scoring the cell explains
        return False


def _options_of(cell: Cell) -> EvalOptions:
    return EvalOptions(**dict(cell.protocol), metrics=list(cell.metric_codes))


def _recipe_for(cell: Cell, run: Run) -> EvalRecipe:
    """Return the cell's recipe on this run, with the typed overrides if they give the same."""
    typed = [f"{k}={v}" for k, v in cell.typed_keys.items() if k.startswith("incremental")]
    with suppress(InputError):
        if (recipe := evaluation_recipe(run, typed)).classifier.model_dump() == cell.incremental:
            return recipe
    return recipe_with(run, cell.incremental)
