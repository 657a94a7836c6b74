"""Turning a suite's finished runs into `Measured` lines, one for each row and seed."""

import shlex
import time
from collections.abc import Sequence
from contextlib import suppress

from fscil_tui.errors import InputError
from fscil_tui.evaluation.finding import ReadOnce
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.recipe.identity import classifier_key, digest, training_settings
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import stored_layer, training_recipe
from fscil_tui.recipe.yaml_text import dump_inline
from fscil_tui.report.published.measured import Measured, seeds_together
from fscil_tui.reproduction.planning import without_seed
from fscil_tui.reproduction.suite import SuiteRow
from fscil_tui.store.provenance import Start
from fscil_tui.store.records import Result
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell
from fscil_tui.wording import counted


def measured_in_store(store: Store, row: SuiteRow, cell: Cell) -> list[Measured]:
    """Return a line for each of the row's seeds that has its result."""
    lines = []
    for run in map(store.run, cell.runs):
        with suppress(InputError):  # the sweep names a damaged run among its problems
            if number := ReadOnce(run.path).answer_to(cell):
                lines.append(_measured_line(row, run, run.result(number)))
    return lines


def measured_in_file(lines: Sequence[Measured], row: SuiteRow) -> list[Measured]:
    """Select the lines of the row's current recipe, from the experiment with the most seeds."""
    wanted = (row.reference, shlex.join(without_seed(row.overrides)), settings_digest(row.recipe))
    own = [each for each in lines if (each.recipe, each.overrides, each.settings) == wanted]
    return max(seeds_together(own), key=len, default=[])


def settings_digest(recipe: Recipe) -> str:
    classifier = classifier_key(recipe.incremental.model_dump())
    return _short_digest(digest([training_settings(recipe), bool(recipe.checkpoint), classifier]))


def _measured_line(row: SuiteRow, run: Run, result: Result) -> Measured:
    info, best, overrides = run.info(), result.chosen_on_test, without_seed(row.overrides)
    starts = run.provenance().starts
    arguments = [row.reference, *overrides, *_other_runtime(row, run), "--seed", str(info.seed)]
    return Measured(
        label=row.label,
        recipe=row.reference,
        overrides=shlex.join(overrides),
        seed=info.seed,
        dataset=info.setting.label(),
        setting=info.setting.model_dump_json(exclude_defaults=True),
        backbone=info.backbone,
        pretrained=bool(info.pretrained),
        published_as=row.published_as or "",
        accuracy=result.accuracy,
        base=result.base_accuracy[-1],
        novel=result.novel_accuracy[-1],
        harmonic_mean=result.harmonic_mean[-1],
        novel_only=result.novel_only_accuracy[-1],
        marks="; ".join([*map(str, result.marks), *result.warnings]),
        best_epoch=best.epoch if best else None,
        best_epoch_last=best.accuracy[-1] if best else None,
        hardware="; ".join(sorted(set(map(_hardware_text, starts)))),
        versions="; ".join(dict.fromkeys(map(_versions_text, starts))),
        command=shlex.join(["fscil", "run", *arguments]),
        date=time.strftime("%Y-%m-%d", time.gmtime(result.created)),
        settings=settings_digest(row.recipe),
        inputs=_short_digest(digest([identity_of(run, info).key, result.classifier_code])),
    )


def _short_digest(hexadecimal: str) -> str:
    """Shorten a digest, after a letter that keeps a spreadsheet from reading it as a number."""
    return f"x{hexadecimal[:12]}"


def _other_runtime(row: SuiteRow, run: Run) -> list[str]:
    """Return overrides for the `runtime` keys in which a reused run differs from the row."""
    own, usual = training_recipe(stored_layer(run.recipe_file)).runtime, row.recipe.runtime
    return [f"runtime.{key}={dump_inline(v)}" for key, v in own if v != getattr(usual, key)]


def _hardware_text(start: Start) -> str:
    facts = [start.device_name, start.precision]
    if start.device == "cpu":
        facts.append(counted(start.threads, "thread"))
    return ", ".join(filter(None, facts))


def _versions_text(start: Start) -> str:
    return ", ".join(f"{name} {version}" for name, version in start.versions.items())
