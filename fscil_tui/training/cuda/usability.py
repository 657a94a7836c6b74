"""Whether this build of torch can run on this machine's GPUs, and what to install if not."""

import re
import warnings

import torch

WHEELS = "pytorch.org/get-started gives the command"
OLDEST_FOR_CUDA_13 = (7, 5)


def gpu_problems() -> list[str | None]:
    """List why each GPU cannot be used, or None if it can, without creating a CUDA context."""
    with warnings.catch_warnings(action="ignore"):  # torch warns of the same problems
        count = torch.cuda.device_count()  # from the driver's inventory, even if CUDA cannot start
        if count and not torch.cuda.is_available():
            return [_driver_problem()] * count
        return [_architecture_problem(index) for index in range(count)]


def _driver_problem() -> str:
    return (
        f"CUDA does not start with torch {torch.__version__}, which needs a driver for CUDA "
        f"{torch.version.cuda}. Update the driver, or install torch's and torchvision's wheels "
        f"for the CUDA version that nvidia-smi shows or an older one, such as cu126 ({WHEELS})"
    )


def _architecture_problem(index: int) -> str | None:
    found = (re.match(r"(sm|compute)_(\d+)(\d)", name) for name in torch.cuda.get_arch_list())
    built = [(each[1], (int(each[2]), int(each[3]))) for each in found if each]
    if not built:  # ROCm names its architectures otherwise
        return None
    own = torch.cuda.get_device_capability(index)
    # Machine code runs on later minor versions, and PTX ("compute") on anything later.
    if any(each <= own and (kind == "compute" or each[0] == own[0]) for kind, each in built):
        return None
    wheel = "cu126" if own < OLDEST_FOR_CUDA_13 else "cu130 or later"
    return (
        f"torch {torch.__version__} has no kernels for {torch.cuda.get_device_name(index)} "
        f"(compute capability {own[0]}.{own[1]}). Install torch's and torchvision's wheels for "
        f"{wheel} ({WHEELS})"
    )
