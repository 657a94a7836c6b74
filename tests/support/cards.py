"""Two stand-in cards of 80 GiB, as torch and NVML describe them. Nothing computes on them."""

import importlib
import os
from dataclasses import dataclass
from types import SimpleNamespace

import pynvml
import torch

from fscil_tui import gpus

GIB = 2**30


@dataclass
class Card:
    uuid: str
    used: float = 0.0  # GiB, by anyone
    percent: int = 0


def plug_in(monkeypatch):
    """Return the cards in nvidia-smi's order. CUDA counts them the other way round, as it may."""
    cards = [Card("aaaa"), Card("bbbb")]
    importlib.import_module("torch._dynamo")  # which asks the real devices as it loads

    def visible():
        mask = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1")
        return [cards[::-1][int(number)] for number in mask.split(",")]

    def by_uuid(uuid):
        for card in cards:
            if uuid == f"GPU-{card.uuid}":
                return card
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)

    in_torch = {
        "device_count": lambda: len(visible()),
        "is_available": lambda: True,
        "get_arch_list": list,
        "get_device_properties": lambda index: visible()[index],
        "is_bf16_supported": lambda including_emulation: True,
    }
    in_nvml = {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: len(cards),
        "nvmlDeviceGetHandleByUUID": by_uuid,
        "nvmlDeviceGetIndex": cards.index,
        "nvmlDeviceGetUtilizationRates": lambda card: SimpleNamespace(gpu=card.percent),
        "nvmlDeviceGetMemoryInfo": lambda card: SimpleNamespace(
            total=80 * GIB, free=round((80 - card.used) * GIB)
        ),
    }
    for library, answers in ((torch.cuda, in_torch), (pynvml, in_nvml)):
        for name, answer in answers.items():
            monkeypatch.setattr(library, name, answer)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    forget()
    return cards


def forget():
    gpus.gpu_count.cache_clear()
    gpus.gpu_number.cache_clear()
