"""Seeding dropout and the like, unaffected by a resume or a neighbouring run."""

import torch


class StepSeeds:
    """The seeds of torch's generator, set before each step from the run's seed and the step."""

    def __init__(self, device: torch.device, seed: int) -> None:
        self._device, self._seed = device, seed
        self.renew()

    def renew(self) -> None:
        """Start a new generator, since a failed graph capture leaves the old one unusable."""
        if self._device.type == "cuda":
            self._generator = torch.Generator(self._device)
        if self._device.type not in ("cpu", "meta"):  # building the model has seeded the CPU's
            self.set(0)

    def set(self, step: int) -> None:
        seed = self._seed * 1_000_003 + step
        if self._device.type == "cuda":
            # A CUDA graph goes on drawing from the state that it was captured with.
            shared = torch.cuda.default_generators[self._device.index]
            shared.graphsafe_set_state(self._generator.manual_seed(seed))
        elif self._device.type == "cpu":
            torch.default_generator.manual_seed(seed)
        else:
            torch.get_device_module(self._device).manual_seed(seed)
