import torch
from torch import Tensor, nn

from fscil_tui.backbones.vit import Vit, add_to_class_token
from fscil_tui.methods.casp import Casp
from fscil_tui.methods.head import (
    Batch,
    Head,
    Outcome,
    Targets,
    class_weights,
    cosines,
    cross_entropy,
)
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task

OFFSET_STD = 0.02


class CaspVit(Vit):
    """A ViT with a learned offset on its class token, and three more in each block."""

    def __init__(self, backbone: nn.Module, settings: Casp) -> None:
        super().__init__(backbone)
        self.block(settings.mix_block, "method.mix_block")
        self.class_offset = nn.Parameter(torch.zeros(self.dimension))
        self.offsets = nn.Parameter(OFFSET_STD * torch.randn(len(self.blocks), 3, self.dimension))
        self.dropout = nn.Dropout(settings.dropout)

    def embed(self, images: Tensor) -> Tensor:
        return add_to_class_token(super().embed(images), self.class_offset)

    def run_block(self, number: int, tokens: Tensor) -> Tensor:
        output: Tensor = self.blocks[number](tokens, offsets=self.dropout(self.offsets[number]))
        return output


class CaspHead(Head):
    def __init__(self, settings: Casp, task: Task) -> None:
        super().__init__()
        self.settings = settings
        self.weight = class_weights(task.base_classes, task.feature_width)

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        settings, images, labels = self.settings, batch.views[0], batch.targets.labels
        ratio, partners = batch.draws[:, 0], batch.draws[:, 1].argsort()
        scores = cosines(network(images), self.weight)
        # The lower blocks run again, since each pass has its own dropout.
        tokens = network.up_to(settings.mix_block, images)
        mixed = tokens[partners].lerp(tokens, ratio[:, None, None].to(tokens.dtype))
        mixed_scores = cosines(network.after(settings.mix_block, mixed), self.weight)
        mixed_targets = Targets(labels, labels[partners], ratio)
        mixed_loss = cross_entropy(settings.temperature * mixed_scores, mixed_targets)
        losses = {
            "classification": cross_entropy(settings.temperature * scores, batch.targets),
            "mixed": settings.mix_weight * mixed_loss,
        }
        return Outcome(losses, scores)
