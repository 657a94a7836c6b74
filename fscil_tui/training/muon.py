"""Muon (Jordan et al., 2024) for convolutions: each update is made close to orthogonal.

BatchNorm follows every such layer, so only a weight's direction counts. Each is held at the norm
of an orthogonal matrix, which makes the learning rate an angle and weight decay needless.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

from fscil_tui.training.device import Hardware

NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 5


def takes_muon(parameter: nn.Parameter) -> bool:
    """Whether this is a convolution's weight with more than the image's three input channels."""
    return parameter.dim() == 4 and parameter.shape[1] > 3


def orthogonalised(matrices: Tensor) -> Tensor:
    """Push a batch of matrices' singular values towards 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    result: Tensor = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    for _ in range(ITERATIONS):
        gram = result @ result.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.baddbmm(result, polynomial, result, beta=linear)
    return result


class Muon(torch.optim.Optimizer):
    def __init__(
        self, weights: list[nn.Parameter], lr_factor: float, momentum: float, hardware: Hardware
    ) -> None:
        lr = torch.zeros((), device=hardware.device)
        super().__init__(weights, {"lr": lr, "lr_factor": lr_factor})
        self._momentum, self._hardware = momentum, hardware
        self._by_shape: dict[torch.Size, list[nn.Parameter]] = defaultdict(list)
        for weight in weights:
            self._by_shape[weight.shape].append(weight)
            _rescale_to_fixed_norm(self._as_matrix(weight.detach()))

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for weights in self._by_shape.values():
            if trained := [weight for weight in weights if weight.grad is not None]:
                self._update(trained)

    def _update(self, weights: list[nn.Parameter]) -> None:
        directions, lr = [], self.param_groups[0]["lr"]
        overflow: Tensor | None = getattr(self, "found_inf", None)  # in fp16; the step is skipped
        if overflow is not None:
            lr = torch.where(overflow > 0, 0, lr)
        for weight in weights:
            gradient, velocity = weight.grad, self.state[weight]["momentum_buffer"]
            assert gradient is not None
            if overflow is not None:  # this leaves the velocity as it is
                gradient = torch.where(overflow > 0, (1 - self._momentum) * velocity, gradient)
            torch.add(gradient, velocity, alpha=self._momentum, out=velocity)
            directions.append(self._as_matrix(gradient.add_(velocity, alpha=self._momentum)))
        # fp16 has too small a range for the norm of a gradient.
        dtype = torch.bfloat16 if self._hardware.precision == "bf16" else torch.float32
        updates = orthogonalised(torch.stack(directions).to(dtype))
        for weight, update in zip(weights, updates, strict=True):
            _rescale_to_fixed_norm(self._as_matrix(weight).addcmul_(update, lr, value=-1))

    def _as_matrix(self, weight: Tensor) -> Tensor:
        """View the weight as a matrix with a row for each output channel."""
        if self._hardware.layout == torch.channels_last:
            weight = weight.permute(0, 2, 3, 1)
        return weight.view(len(weight), -1)


def _rescale_to_fixed_norm(matrix: Tensor) -> None:
    matrix.mul_(min(matrix.shape) ** 0.5 / torch.linalg.matrix_norm(matrix))
