"""Class names as words, for a model that reads text."""

import json
import re
from functools import cache
from pathlib import Path


def readable(name: str) -> str:
    """Return a class's name in plain words: `n01532829` is `house finch`, `001.Auk` is `Auk`."""
    return _wordnet_names().get(name) or re.sub(r"^\d+\.(?=\D)", "", name).replace("_", " ").strip()


@cache
def _wordnet_names() -> dict[str, str]:
    """Load the first lemma of each miniImageNet and ImageNet-R synset (Princeton WordNet 3.0)."""
    names: dict[str, str] = json.loads(Path(__file__).with_name("wordnet_names.json").read_bytes())
    return names
