"""Packs two small ESPnet models into the current folder. It runs in ESPnet's environment.

The recognizer, at 8 kHz, learns the clips in `clips.npz` by heart. The voice is a VITS with random weights, at 16 kHz.
"""

import string
from pathlib import Path

import numpy as np
import torch
import yaml
from espnet2.main_funcs.pack_funcs import pack
from espnet2.tasks.asr import ASRTask
from espnet2.tasks.tts import TTSTask

TOKENS = ["<blank>", "<unk>", "<space>", *string.ascii_lowercase, "<sos/eos>"]


def built(task, **settings):
    args = task.get_parser().parse_args(["--token_type", "char"])
    vars(args).update(token_list=TOKENS, **settings)
    return args, task.build_model(args)


def save(name, args, model, config_key, model_key):
    Path(f"{name}.yaml").write_text(yaml.safe_dump(vars(args)))
    torch.save(model.state_dict(), f"{name}.pth")
    pack({model_key: f"{name}.pth"}, {config_key: f"{name}.yaml"}, f"{name}.zip")


def recognizer():
    args, model = built(
        ASRTask,
        frontend_conf={"fs": "8k", "n_fft": 256, "hop_length": 64, "n_mels": 40},
        encoder="transformer",
        encoder_conf={"output_size": 64, "linear_units": 128, "num_blocks": 1, "input_layer": "conv2d2"},
        decoder=None,
        model_conf={"ctc_weight": 1.0, "report_cer": False, "report_wer": False},
    )
    optimizer, clips = torch.optim.Adam(model.parameters(), 3e-3), dict(np.load("clips.npz"))
    for _ in range(250):
        for text, samples in clips.items():
            ids = torch.tensor([[TOKENS.index(letter.replace(" ", "<space>")) for letter in text]])
            speech = torch.from_numpy(samples)[None] + 1e-4 * torch.randn(len(samples))
            model(speech, torch.tensor([len(samples)]), ids, torch.tensor([len(text)]))[0].backward()
        optimizer.step()
        optimizer.zero_grad()
    save("asr", args, model, "asr_train_config", "asr_model_file")


def voice():
    from espnet2.tasks.gan_tts import GANTTSTask

    generator = {"hidden_channels": 16, "text_encoder_blocks": 1, "decoder_channels": 32, "flow_flows": 1}
    args, model = built(
        GANTTSTask,
        tts="vits",
        tts_conf={"sampling_rate": 16000, "generator_params": generator},
        feats_extract="linear_spectrogram",
        feats_extract_conf={"n_fft": 1024, "hop_length": 256},
        normalize=None,
    )
    vars(args).update(vars(TTSTask.get_parser().parse_args([])) | vars(args))
    save("tts", args, model, "train_config", "model_file")


torch.manual_seed(0)
recognizer()
voice()
