"""Base-training objectives. Each has its settings, which load without torch, and its head."""

from fscil_tui.components import Registry
from fscil_tui.methods.settings import Method

METHODS: Registry[Method] = Registry(
    "fscil_tui.methods",
    {
        "aper": "fscil_tui.methods.aper:Aper",
        "asp": "fscil_tui.methods.asp:Asp",
        "baseline": "fscil_tui.methods.baseline:Baseline",
        "casp": "fscil_tui.methods.casp:Casp",
        "cec": "fscil_tui.methods.cec:Cec",
        "clom": "fscil_tui.methods.clom:Clom",
        "closer": "fscil_tui.methods.closer:Closer",
        "ctrl": "fscil_tui.methods.ctrl:Ctrl",
        "fact": "fscil_tui.methods.fact:Fact",
        "frozen": "fscil_tui.methods.frozen:Frozen",
        "nc_fscil": "fscil_tui.methods.nc_fscil:NcFscil",
        "projected": "fscil_tui.methods.projected:Projected",
        "savc": "fscil_tui.methods.savc:Savc",
        "sec_prompt": "fscil_tui.methods.sec_prompt:SecPrompt",
    },
)

__all__ = ["METHODS", "Method"]
