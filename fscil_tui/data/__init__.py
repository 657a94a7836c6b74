"""Data sets and the protocol: which images each session may see."""

from fscil_tui.components import Registry
from fscil_tui.data.source import DataSource

DATA_SOURCES: Registry[DataSource] = Registry(
    "fscil_tui.data",
    {
        "cifar100": "fscil_tui.data.cifar100:Cifar100",
        "cub200": "fscil_tui.data.cub200:Cub200",
        "folder": "fscil_tui.data.own_images:OwnImages",
        "imagenet_r": "fscil_tui.data.imagenet_r:ImageNetR",
        "mini_imagenet": "fscil_tui.data.mini_imagenet:MiniImageNet",
        "digits": "fscil_tui.data.digits:Digits",
    },
)

__all__ = ["DATA_SOURCES", "DataSource"]
