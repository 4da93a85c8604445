"""A transducer in icefall's exported form that hears three tones as three words, if they are loud enough."""

import numpy as np
import onnx

from speechsquad.components.graph import Graph

WORDS = {"LOW": 500, "MIDDLE": 1500, "HIGH": 4000}  # Hz
CHECKPOINT, CHUNK, FRAMES = "tones", 32, 45  # frames that a call advances by, and that it is given, as in the real one
LOUD = 2  # in log mel energy; audio scaled to 16-bit integers would be 21 higher, and so loud in every band


def tone(word, seconds=0.3):
    return (0.5 * np.sin(2 * np.pi * WORDS[word] * np.arange(int(16000 * seconds)) / 16000)).astype(np.float32)


def build(folder):
    mel = lambda hz: 1127 * np.log1p(hz / 700)  # noqa: E731
    centres = np.linspace(mel(20), mel(7600), 82)[1:-1]
    bands = [int(np.abs(centres - mel(hz)).argmin()) for hz in WORDS.values()]

    g = Graph()
    x = g.op("Gather", g.input("x", np.float32, [None, FRAMES, 80]), np.arange(0, CHUNK, 4), axis=1)
    levels = g.op("Sub", g.op("Gather", x, np.array(bands), axis=2), float(LOUD))
    _output(g, "encoder_out", g.op("Pad", levels, np.array([0, 0, 1, 0, 0, 0])), [None, CHUNK // 4, 4])  # blank is 0
    for index, rank in enumerate([3, 4, 3, 3, 3, 3, 4]):
        g.output(f"new_{index}", g.input(f"state_{index}", np.float32, [None] * rank))
    g.rename(g.input("lengths", np.int64, [None]), "new_lengths")
    g.proto.output.append(onnx.helper.make_tensor_value_info("new_lengths", onnx.TensorProto.INT64, [None]))
    sizes = "encoder_dims", "query_head_dims", "value_head_dims", "num_heads", "cnn_module_kernels", "left_context_len"
    shape = dict.fromkeys(sizes, 4) | {"num_encoder_layers": 1, "T": FRAMES, "decode_chunk_len": CHUNK}
    _save(g, folder, "encoder", shape | {"model_type": "zipformer2"})

    g = Graph()  # no word may follow itself
    last = g.op("Max", g.op("Gather", g.input("y", np.int64, [None, 2]), np.array(1), axis=1), np.array(0))
    _output(g, "decoder_out", g.op("Gather", np.diag(np.float32([0, -99, -99, -99])), last), [None, 4])
    _save(g, folder, "decoder", {"context_size": 2, "vocab_size": 4})

    g = Graph()
    _output(g, "logit", g.op("Add", *(g.input(name, np.float32, [None, 4]) for name in "ed")), [None, 4])
    _save(g, folder, "joiner", {"joiner_dim": 4})
    (folder / "tokens.txt").write_text("<blk> 0\n" + "".join(f"▁{w} {i}\n" for i, w in enumerate(WORDS, 1)))
    return f"asr.model={folder}", f"asr.checkpoint={CHECKPOINT}"


def _output(graph, name, value, shape):
    graph.rename(value, name)
    graph.proto.output.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))


def _save(graph, folder, part, metadata):
    model = graph.model()
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, folder / f"{part}-{CHECKPOINT}.int8.onnx")
