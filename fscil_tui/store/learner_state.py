"""results/N.learner.npz: what a classifier's sessions have trained, so that none trains twice."""

from dataclasses import dataclass
from pathlib import Path

from fscil_tui.classifiers.interface import Learner, RestorableLearner
from fscil_tui.errors import InputError
from fscil_tui.store import FORMAT, NewerFormatError, check_format
from fscil_tui.store.npz_file import Arrays, read_npz, write_npz


@dataclass(frozen=True)
class LearnerState:
    sessions: int  # that it has learned, the base one included
    arrays: Arrays

    @classmethod
    def of(cls, learner: Learner, sessions: int) -> "LearnerState | None":
        """None for a plug-in's subclass too, which may have learned more than its base keeps."""
        is_ours = type(learner).__module__.startswith("fscil_tui.")
        if is_ours and isinstance(learner, RestorableLearner):
            return cls(sessions, learner.learned_state())
        return None

    def write(self, path: Path) -> None:
        write_npz(path, {"format": FORMAT, "sessions": self.sessions, **self.arrays})

    @classmethod
    def read(cls, path: Path) -> "LearnerState | None":
        """None if it is missing or damaged: the features can always give it again."""
        try:
            arrays = read_npz(path)
            check_format(int(arrays.pop("format")), path)
            return cls(int(arrays.pop("sessions")), arrays)
        except NewerFormatError:
            raise
        except (InputError, KeyError, TypeError, ValueError):
            return None
