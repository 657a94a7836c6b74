"""The probe: a run's features of one synthetic image, which show whether its model has changed.

They change with the weights, a plug-in's code, a library's pooling and the test transform alike.
"""

import numpy as np

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.benchmark import Selection
from fscil_tui.errors import InputError
from fscil_tui.store import FORMAT
from fscil_tui.store.npz_file import read_npz, write_npz
from fscil_tui.store.run import Run
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.model import Model

LARGEST_ERROR = 0.01  # as a share of the features' length; a GPU's TF32 rounds by less


def keep(run: Run, model: Model) -> None:
    """Store the model's features of the probe image, to check later that it is unchanged."""
    write_npz(run.probe_file, {"format": FORMAT, "features": _features(model)})


def matches(run: Run, model: Model) -> bool | None:
    """Whether the model gives the run's probe features again. None if the run has none."""
    try:
        stored = read_npz(run.probe_file)["features"]
    except (InputError, KeyError):
        return None
    return are_near(_features(model), stored, LARGEST_ERROR)


def are_near(now: Floats, stored: Floats, largest_error: float) -> bool:
    if now.shape != stored.shape:
        return False
    return bool(np.linalg.norm(now - stored) <= largest_error * np.linalg.norm(stored))


def _features(model: Model) -> Floats:
    """Encode the synthetic image in fp32, so that its features are the same on every device."""
    down, across, channel = np.ogrid[:48, :64, :3]
    waves = np.sin(down * (across + 9) / 150 + 2 * channel) * np.cos(across / (3 + channel))
    image = (127 + 127 * waves).astype(np.uint8)
    encoder = Encoder(model, in_fp32=True)
    chosen = Selection.of(image[None], None, np.arange(1))
    return encoder.encode(chosen, lambda count: None, first_layer=False)[0]
