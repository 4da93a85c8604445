"""Whether the device that a placement asks for is there. One that is not is an error, never a reason to use the CPU."""

import ctypes
from pathlib import Path

from speechsquad.errors import Problem


def device_name(device: str) -> str:
    """As a run records it."""
    if device == "cpu":
        return device
    if not _has_driver():  # known at once, while importing PyTorch takes seconds
        raise Problem(f"The placement asks for {device}, but this machine has no GPU driver")
    import torch

    index, count = torch.device(device).index or 0, torch.cuda.device_count()
    if index >= count:
        raise Problem(f"The placement asks for {device}, but PyTorch {torch.__version__} sees {count or 'no'} GPU(s)")
    return f"cuda:{index} ({torch.cuda.get_device_name(index)})"


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's, which PyTorch also calls cuda
    return True
