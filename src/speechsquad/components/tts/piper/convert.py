"""Cuts a Piper voice in two before its vocoder, and fixes its noise so that one text always sounds the same."""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnx

from speechsquad.components.graph import Graph

NOISE_FRAMES = 2048  # 24 s, after which the noise repeats


def convert(source: Path, destination: Path, voice: str) -> None:
    if not (source / voice).exists():
        raise SystemExit(f"there is no {voice}")
    shutil.copyfile(source / f"{voice}.json", destination / "voice.json")
    model = onnx.load(source / voice)
    vocoder_input = next(node for node in model.graph.node if node.name == "/dec/conv_pre/Conv").input[0]
    _fix_noise(model.graph)
    model.graph.value_info.append(onnx.helper.make_tensor_value_info(vocoder_input, onnx.TensorProto.FLOAT, None))
    inputs, outputs = [value.name for value in model.graph.input], [model.graph.output[0].name]
    if "sid" in inputs:
        raise SystemExit("a voice with several speakers is not supported")
    extractor = onnx.utils.Extractor(model)
    onnx.save(extractor.extract_model(inputs, [vocoder_input]), destination / "front.onnx")
    _in_two_dimensions(extractor.extract_model([vocoder_input], outputs).graph).save(destination / "vocoder.onnx")


def _in_two_dimensions(proto: onnx.GraphProto) -> Graph:
    """The same convolutions on an image one row high, for which alone ONNX Runtime has its fast kernels."""
    nodes, graph, weights = list(proto.node), Graph(proto), {tensor.name: tensor for tensor in proto.initializer}
    del proto.node[:], proto.value_info[:]
    proto.output[0].type.tensor_type.ClearField("shape")
    nodes[0].input[0] = graph.op("Unsqueeze", proto.input[0].name, [2])
    for node in nodes:
        if node.op_type in ("Conv", "ConvTranspose"):
            weights[node.input[1]].dims.insert(2, 1)
            for attribute in node.attribute:
                if attribute.name == "pads":
                    attribute.ints[:] = [0, attribute.ints[0], 0, attribute.ints[1]]
                elif attribute.ints:
                    attribute.ints.insert(0, 1)
        proto.node.append(node)
    return graph


def _fix_noise(proto: onnx.GraphProto) -> None:
    """Replace each draw of shape (1, channels, frames) with a corner of one seeded table."""
    nodes, graph = list(proto.node), Graph(proto)
    del proto.node[:]
    table = graph.constant(np.random.default_rng(0).standard_normal((1, 256, NOISE_FRAMES), np.float32))
    for node in nodes:
        if node.op_type != "RandomNormalLike":
            proto.node.append(node)
            continue
        shape, noise = graph.op("Shape", node.input[0]), table
        for axis, size in ((1, 256), (2, NOISE_FRAMES)):
            indices = graph.op("Range", 0, graph.op("Gather", shape, axis), 1)
            noise = graph.op("Gather", noise, graph.op("Mod", indices, size), axis=axis)
        graph.rename(noise, node.output[0])


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
