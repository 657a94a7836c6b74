"""Turning the training loop's reports into a run's events."""

from dataclasses import asdict

from fscil_tui.runner.recorder import Recorder
from fscil_tui.training.loop import Report
from fscil_tui.training.stage import Stage


class TrainingEvents:
    """Emits `train` events. Epochs count on through the stages."""

    def __init__(self, recorder: Recorder, stages: list[Stage]) -> None:
        self._recorder = recorder
        self._epochs = sum(stage.train.epochs for stage in stages)
        self._images = sum(stage.train.epochs * stage.images_per_epoch for stage in stages)
        self._usual_speed: float | None = None

    def emit(self, report: Report, stage: Stage) -> None:
        speed, steps = report.images_per_second, stage.steps_per_epoch
        self._usual_speed = 0.9 * (self._usual_speed or speed) + 0.1 * speed
        seen = stage.images_before + report.step / steps * stage.images_per_epoch
        self._recorder.emit(
            "train",
            **asdict(report) | {"step": stage.first_epoch * steps + report.step},
            steps_per_epoch=steps,
            epochs=self._epochs,
            seconds_left=round(max(0, self._images - seen) / self._usual_speed, 1),
        )
