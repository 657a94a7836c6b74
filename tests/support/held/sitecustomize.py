"""Keeps a run in another process from finishing before a test interrupts it. See `hold`."""

import os
import time
from itertools import count

from fscil_tui.runner import recorder, stopping

emit, reports = recorder.Recorder.emit, count(1)


def emit_and_wait(self, kind, **values):
    emit(self, kind, **values)
    if kind == "train" and next(reports) > 1:  # the first may lead to a checkpoint
        stop = stopping.StopRequest(self._run, stopping._LISTENING[-1])
        while os.path.exists(os.environ["HOLD_FILE"]) and not stop:
            time.sleep(0.02)


recorder.Recorder.emit = emit_and_wait
