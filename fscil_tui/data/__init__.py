"""Data sets and the protocol: which images each session may see."""

from fscil_tui.components import Registry
from fscil_tui.data.source import DataSource

DATA_SOURCES: Registry[DataSource] = Registry(
    "fscil_tui.data",
    {
        "cifar100": "fscil_tui.data.cifar100:Cifar100",
        "digits": "fscil_tui.data.digits:Digits",
    },
)

__all__ = ["DATA_SOURCES", "DataSource"]
