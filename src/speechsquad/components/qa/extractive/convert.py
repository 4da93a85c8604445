"""Exports a transformers question-answering model to ONNX, with int8 weights."""

import sys
from pathlib import Path

import onnx
import torch
import transformers
from onnx import numpy_helper

from speechsquad.components.graph import OPSET, Graph


class _Logits(torch.nn.Module):  # type: ignore[misc]
    """One window with no padding, so no mask."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, segments: torch.Tensor) -> torch.Tensor:
        extra = {"token_type_ids": segments} if getattr(self.model.config, "type_vocab_size", 0) > 1 else {}
        result = self.model(input_ids=ids, **extra)
        return torch.cat([result.start_logits, result.end_logits])


def convert(source: Path, destination: Path, precision: str) -> None:
    model, loaded = transformers.AutoModelForQuestionAnswering.from_pretrained(
        source, attn_implementation="eager", dtype=torch.float32, output_loading_info=True
    )
    if loaded["missing_keys"]:
        raise SystemExit(f"it is not trained for question answering: it lacks {sorted(loaded['missing_keys'])[0]}")
    transformers.AutoTokenizer.from_pretrained(source).save_pretrained(destination)
    path, names = destination / "reader.onnx", ["ids", "segments"]
    torch.onnx.export(
        _Logits(model).eval(),
        (torch.full((1, 50), 5), torch.zeros((1, 50), dtype=torch.int64)),
        path,
        input_names=names,
        dynamic_axes={name: {1: "tokens"} for name in names},
        opset_version=OPSET,
        dynamo=False,
    )
    if precision == "int8":
        _quantize(onnx.load(path).graph).save(path)


def _quantize(proto: onnx.GraphProto) -> Graph:
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in proto.initializer}
    nodes, graph = list(proto.node), Graph(proto)
    del proto.node[:]
    for node in nodes:
        # The last product, which gives the two logits, costs nothing in float.
        if node.op_type == "MatMul" and node.input[1] in weights and weights[node.input[1]].shape[-1] > 2:
            graph.rename(graph.int8_product(node.input[0], weights[node.input[1]]), node.output[0])
        else:
            proto.node.append(node)
    used = {name for node in proto.node for name in node.input}
    for tensor in [tensor for tensor in proto.initializer if tensor.name not in used]:
        proto.initializer.remove(tensor)
    return graph


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
