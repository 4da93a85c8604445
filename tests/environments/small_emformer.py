"""`BUNDLE` is torchaudio's own with a small model, in the current folder. It runs in torchaudio's environment.

Run as a script, it has that model learn the clips in `clips.npz` by heart, on the features of whole utterances.
"""

import dataclasses
import functools
import json
from pathlib import Path

import numpy as np
import sentencepiece
import torch
import torchaudio

SYMBOLS = 13  # three special ones, and the blank last
SIZES = {"input_dim": 80, "encoding_dim": 64, "num_symbols": SYMBOLS, "segment_length": 16, "right_context_length": 4}
SIZES |= {"time_reduction_input_dim": 16, "time_reduction_stride": 4, "symbol_embedding_dim": 16}
LSTM = {"num_lstm_layers": 1, "lstm_layer_norm": True, "lstm_layer_norm_epsilon": 1e-3, "lstm_dropout": 0.0}
LAYERS = {"num_heads": 2, "ffn_dim": 64, "num_layers": 2, "dropout": 0.1, "activation": "gelu", "tanh_on_mem": True}
LAYERS |= {"left_context_length": 8, "max_memory_size": 0, "weight_init_scale_strategy": "depthwise"}
network = functools.partial(
    torchaudio.models.emformer_rnnt_model, **SIZES, **LSTM, **{f"transformer_{k}": v for k, v in LAYERS.items()}
)
BUNDLE = dataclasses.replace(
    torchaudio.pipelines.EMFORMER_RNNT_BASE_LIBRISPEECH,
    _rnnt_factory_func=network,
    _blank=SYMBOLS - 1,
    _rnnt_path=str(Path("rnnt.pt").absolute()),
    _global_stats_path=str(Path("stats.json").absolute()),
    _sp_model_path=str(Path("words.model").absolute()),
)

if __name__ == "__main__":
    torch.manual_seed(0)
    clips = dict(np.load("clips.npz"))
    Path("stats.json").write_text(json.dumps({"mean": [15] * 80, "invstddev": [0.2] * 80}))
    options = {"model_type": "word", "vocab_size": SYMBOLS - 1, "hard_vocab_limit": False, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(clips), model_prefix="words", **options)
    words, features = sentencepiece.SentencePieceProcessor("words.model"), BUNDLE.get_feature_extractor()
    model = network()
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)
    for _ in range(600):
        for text, samples in clips.items():
            lead = int(torch.randint(4000, ()))
            padded = torch.from_numpy(np.pad(samples, (lead, 8000)))
            frames, length = features(padded + 1e-4 * torch.randn(len(padded)) * torch.rand(()).round())
            ids = torch.tensor([SYMBOLS - 1, *words.encode(text), SYMBOLS - 1])
            logits = model(frames[None], length, ids[None, :-1], torch.tensor([len(ids) - 1]))[0][0]
            # The words are due at even steps, the last where the clip ends. Before a word is due, the blank is right.
            due = lead + len(samples) * torch.tensor([*np.linspace(0.5, 1, len(ids) - 2), np.inf])
            right = torch.where(640 * torch.arange(len(logits))[:, None] >= due, ids[1:], SYMBOLS - 1)
            torch.nn.functional.cross_entropy(logits.flatten(0, 1), right.flatten()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimizer.step()
        optimizer.zero_grad()
    torch.save(model.state_dict(), "rnnt.pt")
