"""A frozen ViT from either library, in one form for tuning and prompt methods.

In the shapes below, N counts images, T their tokens and D is a token's dimension.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.backbones.wrapper import Wrapper
from fscil_tui.errors import InputError

LARGEST_ERROR = 1e-3  # against the library's own features, as a share of their length


class Block(nn.Module):
    """A pre-norm transformer block, with the tensors of a library's block.

    Attributes:
        adapter: If set, it reads what the MLP's norm reads, and adds to the MLP's output.
        prompts: If set, the P x D learned tokens that every image attends to.
        class_token_only: Whether it leaves out the other tokens' outputs, as the last block may.
    """

    def __init__(self, original: nn.Module, heads: int) -> None:
        super().__init__()
        # Modules are found by their kinds and order, since the libraries' names keep changing.
        layers = dict(original.named_modules())
        *inputs, output, expand, contract = (n for n in layers if type(layers[n]) is nn.Linear)
        self.heads, self.class_token_only = heads, False
        self.norm1, self.norm2 = (m for m in layers.values() if isinstance(m, nn.LayerNorm))
        self.query, self.key, self.value = _query_key_value({n: layers[n] for n in inputs})
        self.output = layers[output]
        (activation,) = (m for m in layers.values() if "GELU" in type(m).__name__)
        self.mlp = nn.Sequential(layers[expand], activation, layers[contract])
        scales = [m for m in layers.values() if "LayerScale" in type(m).__name__]
        self.scale1: nn.Module = scales[0] if scales else nn.Identity()
        self.scale2: nn.Module = scales[1] if scales else nn.Identity()
        self.adapter: nn.Module | None = None
        self.prompts: nn.Parameter | None = None

    def forward(
        self,
        tokens: Tensor,
        prompts: Tensor | None = None,
        offsets: Tensor | None = None,
        *,
        tuned: bool = True,
    ) -> Tensor:
        """Apply attention and the MLP to N x T x D tokens.

        Args:
            tokens: The class token comes first.
            prompts: N x P x D or P x D further tokens. Papers append them and drop their outputs,
                so only their keys and values are computed.
            offsets: 3 x D, added to the class token's query, key and value.
            tuned: If false, the block ignores its LoRA, its adapter and its own prompts.
        """
        normed = attended = self.norm1(tokens)
        for each in (self.prompts if tuned else None, prompts):
            if each is not None:
                further = self.norm1(each.to(tokens.dtype)).expand(tokens.shape[0], -1, -1)
                attended = torch.cat([attended, further], dim=1)
        if self.class_token_only:
            tokens, normed = tokens[:, :1], normed[:, :1]
        layers = [self.query, self.key, self.value]
        query, key, value = layers if tuned else (getattr(m, "base_layer", m) for m in layers)
        parts = [query(normed), key(attended), value(attended)]
        if offsets is not None:
            parts = list(map(add_to_class_token, parts, offsets))
        by_head = (each.unflatten(2, (self.heads, -1)).transpose(1, 2) for each in parts)
        mixed = functional.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)
        tokens = tokens + self.scale1(self.output(mixed))
        change = self.scale2(self.mlp(self.norm2(tokens)))
        if tuned and self.adapter is not None:
            change = change + self.adapter(tokens)
        output: Tensor = tokens + change
        return output


class Vit(nn.Module):
    """A frozen vision transformer whose feature is read from its class token.

    It takes over the layers of a `timm` or `transformers` backbone, or of another `Vit` with its
    tuning. A prompt method subclasses it, adds parameters and overrides `run_block`. Blocks count
    from 0. The last one gives only the class token, unless its `class_token_only` is set to False.
    """

    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        parts = (backbone.ends, backbone.blocks) if isinstance(backbone, Vit) else _split(backbone)
        self.ends: Wrapper = parts[0]  # the library's network, without its blocks
        self.blocks: nn.ModuleList = parts[1]
        self.dimension = len(next(self.block(0).norm1.parameters()))  # D

    def forward(self, images: Tensor) -> Tensor:
        return self.after(-1, self.embed(images))

    def embed(self, images: Tensor) -> Tensor:
        """Return the N x T x D tokens that the first block reads."""
        return self.ends.at_any_size(self.ends.tokens, images)

    def run_block(self, number: int, tokens: Tensor) -> Tensor:
        """Run one block. Override this to give it prompts or offsets, or to read its tokens."""
        output: Tensor = self.blocks[number](tokens)
        return output

    def pool(self, tokens: Tensor) -> Tensor:
        return self.ends.feature_of(tokens[:, :1])

    def up_to(self, block: int, images: Tensor) -> Tensor:
        """Run the images through the blocks up to and including `block`, and return its tokens."""
        return self._run_blocks(range(block + 1), self.embed(images))

    def after(self, block: int, tokens: Tensor) -> Tensor:
        """Run the tokens that `block` gave through the later blocks, and return the features."""
        return self.pool(self._run_blocks(range(block + 1, len(self.blocks)), tokens))

    @torch.no_grad()
    def untuned(self, images: Tensor) -> Tensor:
        """Return the features of the pre-trained weights, without any tuning or prompts."""
        tokens = Vit.embed(self, images)
        for block in self.blocks:
            tokens = block(tokens, tuned=False)
        return Vit.pool(self, tokens)

    def block(self, number: int, key: str = "the method") -> Block:
        """Return a block, or raise InputError naming `key`, the recipe key that gave the number."""
        if not 0 <= number < len(self.blocks):
            raise InputError(
                f"{key}: there is no block {number}; this ViT has 0 to {len(self.blocks) - 1}"
            )
        block = self.blocks[number]
        assert isinstance(block, Block)
        return block

    def _run_blocks(self, numbers: Iterable[int], tokens: Tensor) -> Tensor:
        for number in numbers:
            tokens = self.run_block(number, tokens)
        return tokens


def add_to_class_token(tokens: Tensor, offset: Tensor) -> Tensor:
    return torch.cat([tokens[:, :1] + offset.to(tokens.dtype), tokens[:, 1:]], dim=1)


@torch.no_grad()
def _split(backbone: nn.Module) -> tuple[Wrapper, nn.ModuleList]:
    """Split a ViT into its ends and our blocks; refuse it unless they reproduce its features."""
    refusal = InputError(
        "tuning and prompt methods need a timm or transformers backbone that is a plain ViT and "
        "reads its class token, such as ViT, DeiT, DINOv2 or CLIP"
    )
    if not isinstance(backbone, Wrapper):
        raise refusal
    size, generator = backbone.usual_size, torch.Generator().manual_seed(0)
    probe = torch.randn(1, 3, size, size, generator=generator)
    expected = backbone.eval().requires_grad_(False)(probe)
    try:
        originals, heads = backbone.blocks_and_heads()
        blocks = nn.ModuleList(Block(each, heads) for each in originals)
        vars(blocks[-1])["class_token_only"] = True
        found = backbone.feature_of(nn.Sequential(*blocks)(backbone.tokens(probe)))
        error = (found - expected).norm() / expected.norm()
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
        raise refusal from None
    if not error <= LARGEST_ERROR:
        raise refusal
    del originals[:]
    return backbone, blocks.requires_grad_(False)


def _query_key_value(layers: dict[str, nn.Module]) -> list[nn.Module]:
    """Return the query, key and value layers, from three in any order or from a fused one."""
    if len(layers) > 1:
        by_initial = {name.rpartition(".")[2][0]: layer for name, layer in layers.items()}
        return [by_initial[initial] for initial in "qkv"]
    (fused,) = (each.state_dict() for each in layers.values())
    thirds: list[nn.Module] = []
    for third in range(3):
        state = {name: tensor.chunk(3)[third].clone() for name, tensor in fused.items()}
        dimension = len(state["weight"])
        thirds.append(nn.Linear(dimension, dimension, "bias" in state, device="meta"))
        thirds[-1].load_state_dict(state, assign=True)
    return thirds
