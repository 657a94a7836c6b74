"""The recipe keys of parameter-efficient tuning, which trains a small part of a frozen ViT."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from fscil_tui.components import Settings, When

_LOW_RANK = When.equal("name", "lora", "adapter")


class Tuning(Settings):
    """Which small part is added to a ViT and trained, while all of its own weights stay frozen."""

    name: Literal["lora", "adapter", "prompts"] | None = Field(
        default=None,
        description="lora: low-rank changes to the queries and values. adapter: a bottleneck "
        "beside each MLP. prompts: learned tokens in each block. null trains the whole backbone.",
    )
    blocks: Annotated[list[NonNegativeInt] | None, When.set("name")] = Field(
        default=None,
        min_length=1,
        description="The blocks to tune, counted from 0; null takes all. Those below the first "
        "need no backward pass.",
    )
    rank: Annotated[int, _LOW_RANK] = Field(
        default=16, ge=1, le=4096, description="LoRA's rank, or the adapter's hidden dimension."
    )
    scale: Annotated[PositiveFloat, _LOW_RANK] = Field(
        default=1.0, description="Multiplies what LoRA or the adapter adds; LoRA's alpha / rank."
    )
    dropout: Annotated[float, _LOW_RANK] = Field(
        default=0.0, ge=0, lt=1, description="On LoRA's input, or on the adapter's hidden layer."
    )
    tokens: Annotated[int, When.equal("name", "prompts")] = Field(
        default=5, ge=1, le=1024, description="The prompts in each block."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.blocks and len(set(self.blocks)) < len(self.blocks):
            raise ValueError("blocks names a block twice")
        return self
