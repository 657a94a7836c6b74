"""The base-training methods, each in a folder named after its `method.name`.

There, `__init__.py` holds the settings, which load without torch, `head.py` the layers and the
loss, `classifier.py` any incremental sessions of its own, and `citation.bib` the paper's citation.
"""

from fscil_tui.components import Registry, modules_in
from fscil_tui.methods.settings import Method

METHODS: Registry[Method] = Registry("fscil_tui.methods", modules_in("methods", "__init__"))

__all__ = ["METHODS", "Method"]
