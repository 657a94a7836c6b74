from torch import Tensor

from fscil_tui.methods.head import Head, Outcome, Targets


class FrozenHead(Head):
    """A head without layers or a loss, which passes the backbone's features on."""

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        raise TypeError("a frozen backbone has no loss")
