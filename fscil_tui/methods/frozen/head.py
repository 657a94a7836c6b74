from torch import Tensor

from fscil_tui.methods.head import Head, Outcome, Targets


class FrozenHead(Head):
    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        raise TypeError("a frozen backbone has no loss")
