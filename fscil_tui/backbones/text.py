"""The text side of CLIP and its kin, from Transformers."""

from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from fscil_tui.backbones.from_transformers import load_model, read_config

_library: Any = transformers  # its loaders carry no types

TEXTS_AT_ONCE = 64


@torch.no_grad()
def text_embeddings(source: str, texts: tuple[str, ...]) -> NDArray[np.float32]:
    """Return a row for each text, in the space of the model's projected image embeddings."""
    model, (missing, *_) = load_model(_library.AutoModel, source, read_config(source))
    if not hasattr(model, "text_projection") or any(name.startswith("text_") for name in missing):
        raise ValueError("its weights have no text side, so set backbone.text=null")
    tokenizer = _library.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    longest, rows = model.config.text_config.max_position_embeddings, []
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        batch = list(texts[start : start + TEXTS_AT_ONCE])
        tokens = tokenizer(
            batch, padding=True, truncation=True, max_length=longest, return_tensors="pt"
        )
        output = model.eval().text_model(tokens["input_ids"], tokens["attention_mask"])
        rows.append(model.text_projection(output.pooler_output))
    return torch.cat(rows).numpy()
