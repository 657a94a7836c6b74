"""Adding LoRA, adapters or prompts to the blocks of a ViT."""

import torch
from torch import Tensor, nn

from fscil_tui.backbones.adapters import needing_peft
from fscil_tui.backbones.tuning import Tuning
from fscil_tui.backbones.vit import Block, Vit

PROMPT_STD = 0.02


class Adapter(nn.Module):
    """AdaptFormer's bottleneck (Chen et al., NeurIPS 2022): scale x up(dropout(ReLU(down(x)))).

    It starts at zero, so training starts from the pre-trained network.
    """

    def __init__(self, dimension: int, settings: Tuning) -> None:
        super().__init__()
        self.down = nn.Linear(dimension, settings.rank)
        self.up = nn.Linear(settings.rank, dimension)
        self.dropout, self.scale = nn.Dropout(settings.dropout), settings.scale
        for tensor in (self.down.bias, self.up.weight, self.up.bias):
            nn.init.zeros_(tensor)

    def forward(self, tokens: Tensor) -> Tensor:
        change: Tensor = self.scale * self.up(self.dropout(self.down(tokens).relu()))
        return change


def tuned(backbone: nn.Module, settings: Tuning) -> Vit:
    """Wrap the backbone as a `Vit`, and add LoRA, adapters or prompts to the chosen blocks."""
    vit = Vit(backbone)
    for number in sorted(settings.blocks or range(len(vit.blocks))):
        block = vit.block(number, "backbone.tuning.blocks")
        if settings.name == "lora":
            with needing_peft("backbone.tuning.name=lora"):
                _add_lora(block, settings)
        elif settings.name == "adapter":
            block.adapter = Adapter(vit.dimension, settings)
        else:  # deep prompts, as in VPT (Jia et al., ECCV 2022)
            block.prompts = nn.Parameter(PROMPT_STD * torch.randn(settings.tokens, vit.dimension))
    return vit


def _add_lora(block: Block, settings: Tuning) -> None:
    """Add LoRA (Hu et al., ICLR 2022): W x + scale x B A dropout(x), where B starts at zero."""
    import peft

    config = peft.LoraConfig(
        r=settings.rank,
        lora_alpha=settings.scale * settings.rank,  # type: ignore[arg-type]
        lora_dropout=settings.dropout,
        target_modules=["query", "value"],
    )
    peft.inject_adapter_in_model(config, block)
