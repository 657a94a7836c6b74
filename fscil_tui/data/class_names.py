"""Class names as words, for a model that reads text."""

import json
import re
from functools import cache
from pathlib import Path


def readable(name: str) -> str:
    """`001.Black_footed_Albatross` loses its number, and `n01532829` becomes `house finch`."""
    return _wordnet_names().get(name) or re.sub(r"^\d+\.(?=\D)", "", name).replace("_", " ").strip()


@cache
def _wordnet_names() -> dict[str, str]:
    """The first lemma of miniImageNet's and ImageNet-R's synsets (WordNet 3.0, Princeton, 2006)."""
    names: dict[str, str] = json.loads(Path(__file__).with_name("wordnet_names.json").read_bytes())
    return names
