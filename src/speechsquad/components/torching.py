"""What the engines on PyTorch share. Importing it takes seconds, so they do that when they load."""

from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from speechsquad.errors import Problem


def libraries() -> str:
    return f"torch {torch.__version__}, transformers {metadata.version('transformers')}"


def pretrained(kind: str, folder: Path, device: str, precision: str, threads: int, purpose: str) -> Any:
    """A frozen model of the transformers class `kind`, which would itself fill missing weights with random ones."""
    import transformers

    torch.set_num_threads(threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, loaded = getattr(transformers, kind).from_pretrained(
            folder, dtype=getattr(torch, precision), output_loading_info=True
        )
    except (OSError, ValueError) as error:
        raise Problem(f"{folder} holds no model for {purpose}: {str(error).splitlines()[0]}") from error
    if missing := sorted(key for key in loaded["missing_keys"] if "masked_spec_embed" not in key):  # for training
        raise Problem(f"The model in {folder} is not trained for {purpose}: it lacks {missing[0]}")
    return model.to(device).eval().requires_grad_(False)
