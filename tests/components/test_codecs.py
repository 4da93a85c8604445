"""Mimi and the encoders with real weights; EnCodec and DAC as small random models, against the library's own calls."""

import numpy as np
import pytest
import torch
import transformers

from speechsquad.audio import Audio, joined
from speechsquad.audiofiles import read_audio
from speechsquad.components.speaker import speaker_model
from speechsquad.data.corpus import SAMPLE
from speechsquad.errors import Problem
from speechsquad.metrics.reconstruction import si_sdr
from speechsquad.tasks.parts.coding import codec_loader
from tests.support import composed

CLIPS = sorted(SAMPLE.glob("*.flac"))
pytestmark = pytest.mark.usefixtures("own_cache")


def store_of(*words, needs_audio=True):
    return codec_loader(composed(*words), needs_audio)()


def test_one_encoding_serves_any_number_of_mimis_codebooks(tmp_path):
    many, few = store_of("codec=mimi32"), store_of("codec=mimi4")
    (long := tmp_path / "long.wav").write_bytes(
        Audio(joined(read_audio(path).samples for path in CLIPS[:3]), 16000).wav()
    )
    assert many.encoding(long).took_s and not (encoding := few.encoding(long)).took_s
    samples = read_audio(long).at(24000).samples
    whole = torch.from_numpy(np.pad(samples, (0, -len(samples) % 1920)))[None, None]
    theirs = transformers.MimiModel.from_pretrained("kyutai/mimi")(whole, num_quantizers=4).audio_values.detach()
    assert np.allclose(few.codec.decode(encoding.encoded).samples, theirs.flatten()[: len(samples)], atol=1e-4)
    frames = -(-len(samples) // 1920)
    assert few.codec.bits(encoding.encoded) == 4 * 11 * frames and few.latents(encoding).shape == (frames, 512)
    assert few.delay_s == many.delay_s == 0 and few.key != many.key
    with pytest.raises(Problem, match="has 32"):
        store_of("codec=mimi", "codec.codebooks=33")


def test_encodec(tmp_path):
    torch.manual_seed(0)
    model = transformers.EncodecModel(transformers.EncodecConfig(num_filters=4, hidden_size=8, num_lstm_layers=1))
    for layer in model.quantizer.layers:
        layer.codebook.embed.normal_(0, 0.1)
    model.eval().save_pretrained(tmp_path / "model")
    store, samples = store_of("codec=encodec", f"codec.model={tmp_path}/model"), read_audio(CLIPS[0]).at(24000).samples
    encoded = store.codec.encode(audio := Audio(samples[:24000], 24000))
    theirs = model(torch.from_numpy(audio.samples)[None, None], bandwidth=6.0).audio_values.detach().flatten()
    assert np.allclose(store.codec.decode(encoded).samples, theirs, atol=1e-5)
    assert store.codec.bits(encoded) == 6000 and store.codec.latents(encoded).shape == (75, 8)


def test_dac(tmp_path):
    sizes = {
        "encoder_hidden_size": 4,
        "decoder_hidden_size": 32,
        "downsampling_ratios": [2, 4, 5, 8],
        "n_codebooks": 12,
    }
    model = transformers.DacModel(transformers.DacConfig(**sizes, sampling_rate=16000)).eval()
    model.save_pretrained(tmp_path / "model")
    store = store_of("codec=dac", f"codec.model={tmp_path}/model", "codec.codebooks=3")
    encoded = store.codec.encode(audio := Audio(read_audio(CLIPS[0]).samples[:16000], 16000))
    theirs = model(torch.from_numpy(audio.samples)[None, None], n_quantizers=3)
    assert np.allclose(store.codec.latents(encoded), theirs.quantized_representation[0].T.detach(), atol=1e-5)
    assert np.allclose(store.codec.decode(encoded).samples, theirs.audio_values.detach().flatten(), atol=1e-5)
    assert store.codec.bits(encoded) == 1500 and store.codec.frame_rate_hz == 50


@pytest.mark.parametrize(("name", "bitrates", "least_db"), [("g711", (64000, 64100), 10), ("opus24", (18e3, 26e3), 5)])
def test_a_classical_codec_spends_its_bits_and_keeps_the_time(name, bitrates, least_db):
    store, original = store_of(f"codec={name}"), read_audio(CLIPS[0])
    encoding = store.encoding(CLIPS[0])
    decoded = store.decoded(encoding).at(16000).samples
    assert bitrates[0] <= store.codec.bits(encoding.encoded) / original.seconds + 10 <= bitrates[1]
    assert abs(len(decoded) - len(original.samples)) <= 2 and abs(store.delay_s) < 2e-4
    assert si_sdr(*(Audio(samples[:16000], 16000) for samples in (original.samples, decoded))) > least_db


@pytest.mark.parametrize("words", ["codec=whisper codec.model=openai/whisper-tiny", "codec=wav2vec2", "codec=logmel"])
def test_an_encoder_gives_frames_of_the_clip_alone(words):
    store = store_of(*words.split(), needs_audio=False)
    latents = store.latents(encoding := store.encoding(CLIPS[0]))
    assert len(latents) == pytest.approx(encoding.seconds * store.codec.frame_rate_hz, abs=2)
    assert not hasattr(store.codec, "decode")


def test_the_mean_of_layers_is_cached_apart_from_the_top():
    stores = (
        store_of("codec=whisper", "codec.model=openai/whisper-tiny", f"codec.layer={layer}", needs_audio=False)
        for layer in ("top", "mean")
    )
    top, mean = (store.latents(store.encoding(CLIPS[0])) for store in stores)
    assert top.shape == mean.shape and not np.allclose(top, mean, atol=0.1)


def test_resemblyzer_tells_the_voices_apart():
    embed = speaker_model("resemblyzer", "cpu")[1]
    first, same_voice, other_voice = (embed(read_audio(CLIPS[index]).samples) for index in (0, 5, -1))
    assert first @ same_voice > first @ other_voice + 0.15
    assert first @ embed(read_audio(CLIPS[0]).samples / 10) == pytest.approx(1, abs=1e-4)


def test_a_wavlm_needs_its_speaker_head(tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.WavLMConfig(**sizes, conv_dim=[8] * 7, tdnn_dim=[8] * 5, num_conv_pos_embedding_groups=2)
    for kind in ("WavLMForXVector", "WavLMModel"):
        getattr(transformers, kind)(config).save_pretrained(tmp_path / kind)
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path / kind)
    samples = read_audio(CLIPS[0]).samples[:8000]
    model = transformers.WavLMForXVector.from_pretrained(tmp_path / "WavLMForXVector")
    inputs = transformers.Wav2Vec2FeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")
    theirs = torch.nn.functional.normalize(model(**inputs).embeddings)[0].detach().numpy()
    assert speaker_model(str(tmp_path / "WavLMForXVector"), "cpu")[1](samples) @ theirs == pytest.approx(1, abs=1e-4)
    with pytest.raises(Problem, match="not trained for speaker embeddings"):
        speaker_model(str(tmp_path / "WavLMModel"), "cpu")
