import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.backbones.vit import Vit
from fscil_tui.errors import InputError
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
from fscil_tui.methods.sec_prompt import SecPrompt
from fscil_tui.methods.settings import Task


class Pool(nn.Module):
    """One block's prompt components, whose keys, masks and tokens each start orthonormal."""

    def __init__(self, components: int, tokens: int, dimension: int) -> None:
        super().__init__()
        shapes = ((components, dimension), (components, dimension), (components, tokens, dimension))
        self.keys, self.masks, self.tokens = (
            nn.Parameter(nn.init.orthogonal_(torch.empty(shape))) for shape in shapes
        )

    def forward(self, queries: Tensor, first_trained: Tensor | int = 0) -> tuple[Tensor, Tensor]:
        """Return the N x components similarities of N x D queries, and the components' tokens."""
        keys, masks, tokens = (
            trained_from(first_trained, each) for each in (self.keys, self.masks, self.tokens)
        )
        masked = functional.normalize(queries[:, None] * masks, dim=2)
        return (masked * functional.normalize(keys, dim=1)).sum(dim=2), tokens


class SecPromptVit(Vit):
    """A ViT with SEC-Prompt's discriminative (D) and non-discriminative (ND) prompt pools.

    Attributes:
        components: How many D components came before this session, and how many there are now.
        scale: The classifier's scale, kept here because the sessions' head goes on training it.
    """

    components: Tensor

    def __init__(self, backbone: nn.Module, settings: SecPrompt, task: Task) -> None:
        super().__init__(backbone)
        self.settings, spare = settings, settings.spare_components
        base = max(1, round(settings.components_per_class * task.base_classes))
        self.room = base + (task.classes - task.base_classes if spare is None else spare)
        self.d_pools = self._new_pools(settings.d_blocks, self.room, "method.d_blocks")
        self.nd_pools = self._new_pools(settings.nd_blocks, base, "method.nd_blocks")
        self.register_buffer("components", torch.tensor([0, base]))
        self.scale = nn.Parameter(torch.ones(1))

    def run_block(self, number: int, tokens: Tensor) -> Tensor:
        return self._prompted_block(number, tokens)[0]

    def with_prompts(
        self, images: Tensor, copies: int = 0, noise: float = 0.0
    ) -> tuple[Tensor, list[Tensor]]:
        """Return the images' features, and the prompts of each D block.

        The first ND block adds `copies` copies of the batch, with `noise` on their similarities.
        """
        tokens, d_prompts = self.embed(images), []
        for number in range(len(self.blocks)):
            is_first = number == min(self.settings.nd_blocks)
            tokens, prompts = self._prompted_block(number, tokens, copies * is_first, noise)
            d_prompts += [] if prompts is None else [prompts]
        return self.pool(tokens), d_prompts

    def add_components(self, classes: int) -> None:
        """Freeze the D components so far, and open new ones for a session's `classes` classes."""
        before = int(self.components[1])
        after = before + round(self.settings.components_per_class * classes)
        if after > self.room:
            raise InputError(
                f"SEC-Prompt's pools have room for {self.room} components, and this session needs "
                f"{after}; train with a larger method.spare_components"
            )
        self.components.copy_(torch.tensor([before, after]))

    def _new_pools(self, blocks: list[int], components: int, key: str) -> nn.ModuleDict:
        self.block(max(blocks), key)
        tokens = self.settings.tokens
        return nn.ModuleDict({str(n): Pool(components, tokens, self.dimension) for n in blocks})

    def _prompted_block(
        self, number: int, tokens: Tensor, copies: int = 0, noise: float = 0.0
    ) -> tuple[Tensor, Tensor | None]:
        queries, name, prompts, d_prompts = tokens[:, 0], str(number), [], None
        if name in self.d_pools:
            similarities, parts = self.d_pools[name](queries, self.components[0])
            is_closed = torch.arange(self.room, device=tokens.device) >= self.components[1]
            weights = similarities.masked_fill(is_closed, -torch.inf).softmax(dim=1)
            d_prompts = torch.einsum("nc,cld->nld", weights, parts)
            prompts.append(d_prompts.repeat(1 + copies, 1, 1))
        if name in self.nd_pools:
            similarities, parts = self.nd_pools[name](queries)
            noisy = [similarities + noise * torch.randn_like(similarities) for _ in range(copies)]
            weights = (-torch.cat([similarities, *noisy])).relu()
            prompts.append(torch.einsum("nc,cld->nld", weights, parts))
        tokens = tokens.repeat(1 + copies, 1, 1) if copies else tokens
        return self.blocks[number](tokens, torch.cat(prompts, 1) if prompts else None), d_prompts


class SecPromptHead(Head):
    def __init__(self, settings: SecPrompt, task: Task) -> None:
        super().__init__()
        self.clustering_weight = settings.clustering_weight
        self.weight = class_weights(task.base_classes, task.feature_width)

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        return sec_prompt_losses(network, batch, self.weight, self.clustering_weight)


def sec_prompt_vit(network: Network) -> SecPromptVit:
    assert isinstance(network.backbone, SecPromptVit)
    return network.backbone


def sec_prompt_losses(
    network: Network,
    batch: Batch,
    rows: Tensor,
    clustering_weight: float,
    copies: int = 0,
    noise: float = 0.0,
) -> Outcome:
    """Return the losses of base training or of a session. `rows` are the classifier's weights."""
    vit, labels = sec_prompt_vit(network), batch.targets.labels.repeat(1 + copies)
    with network.autocast(batch.views[0]):
        features, prompts = vit.with_prompts(batch.views[0], copies, noise)
    scores = cosines(features.to(rows.dtype), rows)
    by_block = [_clustering_loss(p.flatten(1).to(rows.dtype), labels[: len(p)]) for p in prompts]
    losses = {
        "classification": cross_entropy(vit.scale * scores, Targets(labels)),
        "clustering": clustering_weight * torch.stack(by_block).mean(),
    }
    return Outcome(losses, scores)


def trained_from(first: Tensor | int, rows: Tensor) -> Tensor:
    """Return `rows`, with those before `first` detached. Weight decay still acts on them."""
    is_trained = torch.arange(len(rows), device=rows.device) >= first
    return torch.where(is_trained.view(-1, *[1] * (rows.dim() - 1)), rows, rows.detach())


def _clustering_loss(prompts: Tensor, labels: Tensor) -> Tensor:
    return ((1 - cosines(prompts, prompts)) * (labels[:, None] == labels)).sum() / len(labels)
