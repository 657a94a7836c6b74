"""The random generators that a whole process shares, and that plug-ins often draw from."""

import random
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class GlobalGenerators:
    """The random states of Python, NumPy and, if it is imported, torch on the CPU."""

    python: Any
    numpy: Any
    torch: Any

    @classmethod
    def now(cls) -> "GlobalGenerators":
        torch = sys.modules.get("torch")
        return cls(random.getstate(), np.random.get_state(), torch and torch.get_rng_state())

    def rewind(self) -> None:
        random.setstate(self.python)
        np.random.set_state(self.numpy)
        if self.torch is not None:  # unpickling that has imported torch
            sys.modules["torch"].set_rng_state(self.torch)
