"""The recipe keys of parameter-efficient tuning, which trains a small part of a frozen ViT."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from fscil_tui.components import Settings

KEYS_OF = {
    None: set(),
    "lora": {"blocks", "rank", "scale", "dropout"},
    "adapter": {"blocks", "rank", "scale", "dropout"},
    "prompts": {"blocks", "tokens"},
}


class Tuning(Settings):
    """Which small part is added to a ViT and trained, while all of its own weights stay frozen."""

    name: Literal["lora", "adapter", "prompts"] | None = Field(
        default=None,
        description="lora: low-rank changes to the queries and values. adapter: a bottleneck "
        "beside each MLP. prompts: learned tokens in each block. null trains the whole backbone.",
    )
    blocks: list[NonNegativeInt] | None = Field(
        default=None,
        min_length=1,
        description="The blocks to tune, counted from 0; null takes all. Those below the first "
        "need no backward pass.",
    )
    rank: int = Field(
        default=16, ge=1, le=4096, description="LoRA's rank, or the adapter's hidden dimension."
    )
    scale: PositiveFloat = Field(
        default=1.0, description="Multiplies what LoRA or the adapter adds; LoRA's alpha / rank."
    )
    dropout: float = Field(
        default=0.0, ge=0, lt=1, description="On LoRA's input, or on the adapter's hidden layer."
    )
    tokens: int = Field(default=5, ge=1, le=1024, description="The prompts in each block.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        changed = self.model_dump(exclude_defaults=True).keys() - {"name"}
        if idle := sorted(changed - KEYS_OF[self.name]):
            raise ValueError(
                f"{idle[0]} does nothing with backbone.tuning.name={self.name or 'null'}"
            )
        if self.blocks and len(set(self.blocks)) < len(self.blocks):
            raise ValueError("blocks names a block twice")
        return self
