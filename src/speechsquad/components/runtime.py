"""ONNX Runtime sessions that share their cores politely, and multiply int8 exactly on any CPU."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from speechsquad.components.work import ALONE
from speechsquad.files import built_once, cache_folder


class Session:
    """A graph that runs on `threads` cores when the process is otherwise idle, and on one when it is not.

    Under load every core has a question of its own, and splitting products across them costs a fifth of the capacity.
    A session's threads are fixed, so there are two.
    """

    def __init__(self, path: Path, threads: int) -> None:
        _share_scratch_memory()
        with ThreadPoolExecutor() as pool:
            sessions = [*pool.map(partial(_open, path, fast_int8_overflows()), sorted({1, threads}))]
        self._narrow, self._wide = sessions[0], sessions[-1]
        self.inputs: list[str] = [value.name for value in self._narrow.get_inputs()]
        self.outputs: list[str] = [value.name for value in self._narrow.get_outputs()]

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[np.float32]]:
        return (self._wide if ALONE.get() else self._narrow).run(None, inputs)


def _open(path: Path, exact_int8: bool, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.use_env_allocators", "1")
    # Shapes differ in every question, and a plan would be kept for each.
    options.enable_mem_pattern = False
    # A thread that went on spinning after a run would take a core from the other stages.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.intra_op.spin_duration_us", "50")
    options.add_session_config_entry("session.x64quantprecision", str(int(exact_int8)))
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@cache
def _share_scratch_memory() -> None:
    """Or each session would keep the most that it has ever needed."""
    kind, default = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", kind, 0, default), None)


@cache
def fast_int8_overflows() -> bool:
    """Without VNNI, x86's fast int8 product saturates in silence.

    The exact product runs at half the speed, and ONNX Runtime's switch for it also acts on some CPUs that have VNNI.
    So this tries the worst case.
    """
    ones = np.ones((64, 64), np.float32)

    def write(folder: Path) -> None:
        from speechsquad.components.graph import Graph  # half a second, which later starts are spared

        graph = Graph()
        graph.output("y", graph.int8_product(graph.input("x", np.float32, [64, 64]), ones))
        graph.save(folder / "product.onnx")

    path = built_once(cache_folder() / "converted" / "int8-trial", write) / "product.onnx"
    trial = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return not np.allclose(trial.run(None, {"x": ones})[0], 64)
