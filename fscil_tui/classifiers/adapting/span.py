"""Training a linear layer within the span of the few rows that it sees in a session."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional


@contextmanager
def within_span(weights: Sequence[nn.Parameter], rows: Tensor) -> Iterator[Tensor]:
    """Narrow the weights that read these N x D rows to N + 1 inputs, and yield the rows to match.

    A weight's gradient is a sum of its inputs, so SGD moves the weight only within their span, and
    the rest of it only decays. An orthonormal basis keeps every output and the gradient's norm.
    """
    if len(rows) >= rows.shape[1]:
        yield rows
        return
    basis = torch.linalg.qr(rows.T).Q
    outside = []
    for weight in weights:
        inside = weight.data @ basis
        outside.append(weight.data - inside @ basis.T)
        # The last input is always 0, so its column of ones decays just as the rest would.
        weight.data = functional.pad(inside, (0, 1), value=1)
    yield functional.pad(rows @ basis, (0, 1))
    for weight, rest in zip(weights, outside, strict=True):
        inside, decay = weight.data[:, :-1], weight.data[:, -1:]
        weight.data, weight.grad = inside @ basis.T + decay * rest, None
