"""The device that a placement asks for. One that is not there is an error, never a reason to use the CPU."""

import ctypes
from pathlib import Path

from speechsquad.errors import Problem


def use_device(device: str) -> str:
    """Check it, and set PyTorch up for it. The result is its name, as a run records it."""
    if device == "cpu":
        return device
    if not _has_driver():  # known at once, while importing PyTorch takes seconds
        raise Problem(f"The placement asks for {device}, but this machine has no GPU driver")
    import torch

    index, count = torch.device(device).index or 0, torch.cuda.device_count()
    if index >= count:
        raise Problem(f"The placement asks for {device}, but PyTorch {torch.__version__} sees {count or 'no'} GPU(s)")
    torch.backends.cudnn.allow_tf32 = False  # or "float32" convolutions and LSTMs would keep 10 bits
    torch.backends.cudnn.deterministic = True
    torch.backends.cuda.enable_cudnn_sdp(False)  # it compiles for each new shape, and every question has its own
    return f"cuda:{index} ({torch.cuda.get_device_name(index)})"


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's, which PyTorch also calls cuda
    return True
