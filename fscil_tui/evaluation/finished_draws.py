"""The draws that an evaluation has finished, kept on disk until it has stored its result."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError

from fscil_tui import __version__
from fscil_tui.classifiers.interface import Classifier
from fscil_tui.evaluation.measuring import metric_code
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.recipe.identity import classifier_code, digest
from fscil_tui.sessions.loop import DrawOutcome
from fscil_tui.store.run import Run

SAVE_SECONDS = 1.0  # so that a quick evaluation writes nothing

Batch = tuple[int, int, list[DrawOutcome]]  # a range of draws, and their outcomes


class FinishedDraws:
    """A file with a line for each batch of draws, named by a digest of all that affects them."""

    def __init__(self, run: Run, classifier: Classifier, options: EvalOptions) -> None:
        self._run, self._classifier, self._options = run, classifier, options
        self._unsaved: list[Batch] = []
        self._saved_at = time.monotonic()

    def read(self) -> dict[range, list[DrawOutcome]]:
        batches = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else []:
            with suppress(ValidationError):  # a line that a kill cut short
                start, stop, drawn = _batch_codec().validate_json(line)
                batches[range(start, stop)] = drawn
        return batches

    def add(self, draws: range, drawn: list[DrawOutcome]) -> None:
        self._unsaved.append((draws.start, draws.stop, drawn))
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        lines = b"".join(b"\n" + _batch_codec().dump_json(batch) for batch in self._unsaved)
        self._unsaved, self._saved_at = [], time.monotonic()
        with suppress(OSError):  # storing the result will name the cause
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                file.write(lines)

    def remove(self) -> None:
        if self._options.draws:
            self._path.unlink(missing_ok=True)

    @cached_property
    def _path(self) -> Path:
        options = self._options
        causes = [
            __version__,
            self._run.info().created,
            [self._classifier.model_dump(mode="json"), classifier_code(self._classifier)],
            replace(options, draws=2).words(),  # a draw does not depend on how many follow
            list(map(metric_code, options.metrics)),
        ]
        return self._run.draws_file(digest(causes))


@cache
def _batch_codec() -> TypeAdapter[Batch]:
    return TypeAdapter(Batch, config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
