"""ONNX Runtime sessions that share their cores politely, and multiply int8 exactly on any CPU."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from speechsquad.components.graph import Graph


def session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Shapes differ in every question, and a plan would be kept for each.
    options.enable_mem_pattern = False
    # A spinning thread would take a core from the other stages.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.x64quantprecision", str(int(fast_int8_overflows())))
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@cache
def fast_int8_overflows() -> bool:
    """Without VNNI, x86's fast int8 product saturates in silence.

    The exact product runs at half the speed, and ONNX Runtime's switch for it also acts on some CPUs that have VNNI.
    So this tries the worst case.
    """
    graph, ones = Graph(), np.ones((64, 64), np.float32)
    graph.output("y", graph.int8_product(graph.input("x", np.float32, [64, 64]), ones))
    probe = onnxruntime.InferenceSession(graph.model().SerializeToString(), providers=["CPUExecutionProvider"])
    return not np.allclose(probe.run(None, {"x": ones})[0], 64)
