"""With FSCIL_SIMULATE=cuda or mps, the tests marked `gpu` run on a simulated device.

It cannot be taken out of torch again, so `tests/gpu/test_simulated.py` gives it a process.
"""

import os

RULES = os.environ.get("FSCIL_SIMULATE")
GPU = "sim" if RULES else "cuda:0"


def install():
    """`--device auto` then takes it, and `--device cpu` stays what it is."""
    from dataclasses import replace

    from fscil_tui.training import device as product
    from tests.support.simulated import device, like_cuda

    device.install()
    device.RULES.float64 = RULES == "cuda"
    kind = replace(product.KINDS[RULES], is_present=lambda: True)
    if RULES == "cuda":
        like_cuda.install()
        kind = replace(kind, capture=like_cuda.capture, mark_queue=like_cuda.mark_queue)
    product.KINDS = {device.NAME: kind, **product.KINDS}
    product.gpu_problems = list  # a real GPU would go first
