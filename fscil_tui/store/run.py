"""One run's folder. Nothing is read until it is asked for."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fscil_tui.errors import InputError
from fscil_tui.files import locked
from fscil_tui.migration import records as migration
from fscil_tui.store import NewerFormatError, liveness
from fscil_tui.store.commands import command_line
from fscil_tui.store.names import check_name
from fscil_tui.store.records import (
    LIVE,
    Annotations,
    BestEpoch,
    Result,
    RunInfo,
    RunReference,
    Status,
)

if TYPE_CHECKING:
    from fscil_tui.store.class_details import ClassDetails
    from fscil_tui.store.provenance import Provenance

CLAIM_SECONDS = 2
LONGEST_NOTE = 2000


@dataclass(frozen=True)
class Run:
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def info_file(self) -> Path:
        return self.path / "run.json"

    @property
    def recipe_file(self) -> Path:
        return self.path / "recipe.yaml"

    @property
    def status_file(self) -> Path:
        return self.path / "status.json"

    @property
    def provenance_file(self) -> Path:
        return self.path / "provenance.json"

    @property
    def events_file(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def log_file(self) -> Path:
        return self.path / "log.txt"

    @property
    def checkpoint_file(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def sessions_file(self) -> Path:
        """The model after the latest of the run's own sessions, if those train on images."""
        return self.path / "sessions.safetensors"

    @property
    def features_file(self) -> Path:
        return self.path / "features.h5"

    @property
    def outline_file(self) -> Path:
        """The labels and ids of features.h5, in a run that was packed without its features."""
        return self.path / "outline.h5"

    @property
    def has_only_outline(self) -> bool:
        """Tell whether the run has its samples' labels and ids, but not their features."""
        return self.outline_file.exists() and not self.features_file.exists()

    @property
    def has_features(self) -> bool:
        """Whether features were cached, even if a pack left them out."""
        return self.features_file.exists() or self.outline_file.exists()

    @property
    def probe_file(self) -> Path:
        """Return the file with one synthetic image's features, which reveal a changed model."""
        return self.path / "probe.npz"

    @property
    def images_file(self) -> Path:
        """Return the file with the paths of the run's images."""
        return self.path / "images.json"

    @property
    def awaited_file(self) -> Path:
        """The order of the benchmark's shots, for a run taught from a base-only result."""
        return self.path / "awaited.npz"

    @property
    def plugins_folder(self) -> Path:
        return self.path / "plugins"

    @property
    def stop_file(self) -> Path:
        """A file whose presence asks the owner to stop, on any host."""
        return self.path / "stop"

    def command(self, verb: str, *arguments: str) -> str:
        """Return a `fscil` command on this run, for a message."""
        return command_line(self.path.parents[1], verb, self.name, *arguments)

    def info(self) -> RunInfo:
        return RunInfo.read(self.info_file, lambda old: migration.run_info(old, self.path))

    def status(self) -> Status:
        """Read the status. An unreadable run is `damaged`, and one without its process `died`."""
        try:
            status = Status.read(self.status_file)
            heartbeat = self.status_file.stat().st_mtime
            if status.state not in LIVE or liveness.is_alive(
                status.owner, heartbeat, is_waiting=status.state == "queued"
            ):
                return status
            status = Status.read(self.status_file)  # the owner may have just finished
        except (InputError, OSError) as error:
            return Status(state="damaged", message=str(error))
        if status.state in LIVE:
            status.state, status.seconds_left = "died", None
            status.message = "its process ended without a word (killed, or out of memory?)"
            if status.owner and status.owner.job:
                status.message = f"its Slurm job, {status.owner.job}, was cancelled or killed"
        return status

    def provenance(self) -> "Provenance":
        """Read the provenance, which is empty if it is missing or damaged."""
        from fscil_tui.store.provenance import Provenance  # it imports NumPy, and listings do not

        try:
            return Provenance.read(self.provenance_file)
        except InputError:
            return Provenance()

    def reference(self) -> RunReference:
        return RunReference(run=self.name, created=self.info().created)

    def sibling(self, reference: RunReference | None) -> "Run | None":
        """Return the referenced run of the same store, if it still exists."""
        with suppress(InputError):
            other = Run(self.path.with_name(check_name(reference.run))) if reference else None
            if other and other.reference() == reference:
                return other
        return None

    def annotations(self) -> Annotations:
        path = f"{self.path}/annotations.json"  # pathlib is slow for a list of 500 runs
        return Annotations.read(Path(path)) if os.path.exists(path) else Annotations()

    def annotate(self, add: Sequence[str], remove: Sequence[str], note: str | None) -> None:
        add, remove = (
            [unicodedata.normalize("NFC", tag) for tag in tags] for tags in (add, remove)
        )
        for tag in add:
            # Hindi and Thai write vowels as marks, which are no letters to a pattern.
            letters = "".join(
                each for each in tag if not unicodedata.category(each).startswith("M")
            )
            if len(tag) > 40 or not re.fullmatch(r"\w[\w.+\u200c\u200d-]*", letters):
                raise InputError(f"{tag!r} cannot be a tag: use up to 40 letters, digits and _.+-")
        if note and (len(note) > LONGEST_NOTE or not " ".join(note.split()).isprintable()):
            raise InputError(f"a note should be plain text, of at most {LONGEST_NOTE:,} characters")
        own = self.annotations()
        own.tags = [tag for tag in dict.fromkeys([*own.tags, *add]) if tag not in remove]
        own.note = own.note if note is None else note.strip()
        own.write(self.path / "annotations.json")

    def best_epoch(self) -> BestEpoch | None:
        path = self.path / "best_epoch.json"
        return BestEpoch.read(path) if path.exists() else None

    def offer_epoch(self, candidate: BestEpoch) -> None:
        """Store `candidate` as the best epoch if its last session's accuracy is the highest yet."""
        best = self.best_epoch()
        if best is None or candidate.accuracy[-1] > best.accuracy[-1]:
            candidate.write(self.path / "best_epoch.json")

    def result_numbers(self) -> list[int]:
        stems = (file.stem for file in (self.path / "results").glob("*.json"))
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def result(self, number: int) -> Result:
        return migration.read_result(self._result_file(number), lambda: self.info().setting)

    def details(self, number: int) -> "ClassDetails":
        """Read result `number`'s confusion matrix and class relations."""
        from fscil_tui.store.class_details import ClassDetails  # it imports NumPy

        file = migration.details_file(self._result_file(number), lambda: self.info().setting)
        return ClassDetails.read(file)

    def results(self) -> dict[int, Result]:
        """Return the undamaged results by number."""
        return dict(self._readable_results())

    def headline_number(self) -> int | None:
        """Return the first result of the run's own recipe, preferring whole to base-only.

        Never the best result, since that would be chosen on the test images.
        """
        base_only = None
        for number, result in self._readable_results():
            if result.on_own_protocol and not result.overrides:
                if not result.base_only:
                    return number
                base_only = base_only or number
        return base_only

    def check_results(self) -> None:
        for number in self.result_numbers():
            try:
                self.result(number)
            except InputError as error:
                command = self.command("eval")
                raise InputError(f"{error}; score the run again with: {command}") from None

    def details_file(self, number: int) -> Path:
        """Return the file with result `number`'s confusion matrix and class relations."""
        return self._result_file(number).with_suffix(".npz")

    def learner_file(self, number: int) -> Path:
        """Return the file with the state of result `number`'s learner."""
        return self._result_file(number).with_suffix(".learner.npz")

    def model_file(self, number: int) -> Path:
        """Return the file of the model that `eval` or `teach` trained for a result."""
        return self._result_file(number).with_suffix(".safetensors")

    def draws_file(self, digest: str) -> Path:
        """Return the file in which an unfinished evaluation keeps its finished draws."""
        return self.path / "results" / f"draws-{digest[:16]}.jsonl"

    def add_result(
        self,
        result: Result,
        details: "ClassDetails",
        save_learner: "Callable[[Run, int], None] | None" = None,
    ) -> int:
        """Store the result under the next free number, and return that."""
        (self.path / "results").mkdir(exist_ok=True)
        number = max(self.result_numbers(), default=0) + 1
        while True:
            try:
                self.details_file(number).touch(exist_ok=False)  # claims the number
                break
            except FileExistsError:
                number += 1
        details.write(self.details_file(number))
        if save_learner:
            save_learner(self, number)
        result.write(self._result_file(number))
        os.utime(self.path)  # a dashboard watches only that
        return number

    def remove_result(self, number: int) -> None:
        """Delete a result, leaving an empty file so that its number is not reused."""
        for file in (self._result_file(number), self.learner_file(number), self.model_file(number)):
            file.unlink(missing_ok=True)
        self.details_file(number).write_bytes(b"")
        os.utime(self.path)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the run against other processes that would train or remove it."""
        # Outside the run's folder, so that the folder can be removed while it is held.
        lock = self.path.parents[1] / "locks" / f"run-{self.name}"
        with ExitStack() as held:
            try:
                held.enter_context(locked(lock, CLAIM_SECONDS))
            except TimeoutError:
                raise InputError(
                    f"{self.name} is in use by another process; stop it first"
                ) from None
            yield

    def _readable_results(self) -> Iterator[tuple[int, Result]]:
        for number in self.result_numbers():
            try:
                yield number, self.result(number)
            except NewerFormatError:
                raise
            except InputError:
                continue

    def _result_file(self, number: int) -> Path:
        return self.path / "results" / f"{number}.json"
