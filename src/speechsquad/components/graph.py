"""Writing ONNX graphs, and the int8 matrix product that Whisper and the reader share."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 17
MICROSOFT = "com.microsoft"


class Graph:
    """Appends nodes to a graph. A value is its name; an array or number given as an input becomes a constant."""

    def __init__(self, proto: onnx.GraphProto | None = None) -> None:
        self.proto = proto or onnx.GraphProto(name="speechsquad")
        self._names = 0
        self._quantized: dict[str, tuple[str, str]] = {}

    def input(self, name: str, dtype: type, shape: list[int | None]) -> str:
        self.proto.input.append(helper.make_tensor_value_info(name, _element(dtype), shape))
        return name

    def output(self, name: str, value: str) -> None:
        self.rename(value, name)
        self.proto.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))

    def rename(self, value: str, name: str) -> None:
        self.proto.node.append(helper.make_node("Identity", [value], [name]))

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.ops(1, kind, *inputs, **attributes)[0]

    def ops(self, outputs: int, kind: str, *inputs: Any, **attributes: Any) -> list[str]:
        names = [self._name() for _ in range(outputs)]
        values = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.proto.node.append(helper.make_node(kind, values, names, **attributes))
        return names

    def constant(self, value: Any) -> str:
        name = self._name()
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def int8_product(self, x: str, weight: NDArray[np.float32]) -> str:
        """x[..., K] @ weight[K, N], with a scale for each row of x and each column of the weight.

        ONNX Runtime's own dynamic quantization has one scale for all of x. A few tokens with large activations then
        cost the others their precision, and a token's result depends on which tokens share its call.
        """
        if x not in self._quantized:
            peak = self.op("Max", self.op("ReduceMax", self.op("Abs", x), axes=[-1]), 1e-8)
            self._quantized[x] = self.op("QuantizeLinear", self.op("Div", x, peak), 1 / 127, np.uint8(128)), peak
        rows, peak = self._quantized[x]
        scales = np.maximum(np.abs(weight).max(axis=0), np.float32(1e-8)) / np.float32(127)
        columns = np.rint(weight / scales).astype(np.int8)
        product = self.op("MatMulIntegerToFloat", rows, columns, 1 / 127, scales, np.uint8(128), domain=MICROSOFT)
        return self.op("Mul", product, peak)

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(self.proto, opset_imports=opsets, ir_version=9)

    def save(self, path: Path) -> None:
        onnx.save(self.model(), path)

    def _name(self) -> str:
        self._names += 1
        return f"speechsquad/{self._names}"


def _element(dtype: type) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
