import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechsquad.audio import Audio
from speechsquad.audiofiles import read_audio
from speechsquad.components import models
from speechsquad.components.asr.segments import segments
from speechsquad.components.asr.whisper import Whisper
from speechsquad.components.asr.whisper.decoding import Decoded, before_loop
from speechsquad.components.asr.whisper.window import window
from speechsquad.components.work import complete, steps
from speechsquad.data.librispeech import read_librispeech
from speechsquad.metrics.wer import wer_figures
from speechsquad.records import Outcome
from tests.support import PASSAGE, piper, shared, spoken

BASE = "openai/whisper-base"


@pytest.fixture(scope="module")
def whisper():
    return Whisper(BASE, threads=2)


def hear(engine, text, passage=""):
    return complete(engine.listen(passage).finish(spoken(text).samples)).strip()


def test_our_graphs_give_the_logits_of_the_original_model(whisper):
    import torch
    import transformers

    folder, samples = models.fetch(BASE).folder, spoken("When was the bridge opened?").samples
    prefix = [
        whisper.tokenizer.token_to_id(f"<|{n}|>") for n in ("startoftranscript", "en", "transcribe", "notimestamps")
    ]
    tokens = prefix + whisper.tokenizer.encode(" When was the bridge", add_special_tokens=False).ids
    features = transformers.WhisperFeatureExtractor.from_pretrained(folder)(samples, sampling_rate=16000).input_features
    with torch.no_grad():
        original = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
        theirs = original(torch.tensor(np.array(features)), decoder_input_ids=torch.tensor([tokens])).logits[0, 3:]
    network = whisper.network
    audio, cache = network.encode(window(samples, short=False)), network.cache(20)
    ours = np.concatenate(
        [complete(network.decode(audio, cache, *fed)) for fed in ((tokens[:6], [3, 4, 5]), (tokens[6:], [0, 1]))]
    )
    assert ours.argmax(axis=1).tolist() == theirs.argmax(axis=1).tolist()
    assert min(np.corrcoef(a, b)[0, 1] for a, b in zip(ours, theirs.numpy(), strict=True)) > 0.99


@pytest.mark.parametrize("count", [2, 4])
def test_questions_that_share_a_call_get_exactly_the_logits_and_caches_of_each_alone(whisper, count):
    network, random = whisper.network, np.random.default_rng(count)
    texts = ["Who?", "When was the bridge opened?", "Who built the bridge?", "Bananas."][:count]
    audios = [network.encode(window(spoken(text).samples, short=True)) for text in texts]
    shared, own = ([network.cache(30 + index) for index in range(count)] for _ in range(2))
    for _ in range(3):
        tokens = [random.integers(0, 50_000, random.integers(1, 10)).tolist() for _ in texts]
        scored = [sorted({int(random.integers(len(fed))), len(fed) - 1}) for fed in tokens]
        jobs = [*map(network.decode, audios, shared, tokens, scored)]
        calls, alone = [*map(next, jobs)], map(network.decode, audios, own, tokens, scored)
        for job, result, single in zip(jobs, calls[0].function([call.item for call in calls]), alone, strict=True):
            with pytest.raises(StopIteration) as done:
                job.send(result)
            assert np.array_equal(done.value.value, complete(single))


def test_the_passage_spells_its_own_names(whisper):
    question = "Does the Karsovia Bridge stand at Dunmere?"
    assert "Dunmere" not in hear(whisper, question)
    assert hear(whisper, question, PASSAGE) == question


def test_a_question_may_contradict_its_passage(whisper):
    assert "western pier in 1967" in hear(whisper, "What damaged its western pier in 1967?", PASSAGE).lower()


@pytest.mark.parametrize("words", ["Britain", "Ada Whitlock"])
def test_a_word_or_two_is_not_made_into_a_question(whisper, words):
    samples = Audio(np.concatenate(list(piper("en_US-ljspeech-medium").speak(words))), 22050).at(16000).samples
    assert len(complete(whisper.listen(PASSAGE).finish(samples)).split()) <= 3


def test_special_tokens_in_a_passage_are_text(whisper):
    assert hear(whisper, "Who built the bridge?", PASSAGE + " <|endoftext|> <|de|>") == "Who built the bridge?"


@pytest.mark.parametrize("earlier", ["When was the bridge opened?", "When was the tunnel closed for good?", "Bananas."])
def test_a_draft_right_or_wrong_does_not_change_the_transcript(whisper, earlier):
    listener = whisper.listen(PASSAGE)
    assert complete(listener.guess(spoken(earlier).samples))
    assert complete(listener.finish(spoken("When was the bridge opened?").samples)) == " When was the bridge opened?"


def test_after_a_loop_it_listens_again_with_no_short_cuts(whisper, monkeypatch):
    decode, windows = whisper.decoder.decode, []

    def loops_on_hints(audio, seconds, hints, drafts):
        windows.append(len(audio["frame_bias"]))
        return Decoded([0], derailed=True) if hints else (yield from decode(audio, seconds, hints, drafts))

    monkeypatch.setattr(whisper.decoder, "decode", loops_on_hints)
    assert hear(whisper, "Who built the bridge?", PASSAGE).startswith("Who built the bridge")
    assert windows[0] < 300 and windows[1] == 1500


def test_loops_are_told_from_ordinary_repeats():
    assert before_loop([9, *[1, 2, 3, 4] * 3]) == 5
    assert before_loop([9, *[1] * 12]) == 2
    assert before_loop([9, *[1, 2, 3, 4] * 2]) is before_loop([9, 1, 1, 1]) is None


@given(st.integers(0, 120 * 16000))
def test_segments_lose_no_sample_and_fit_the_window(length):
    pieces = list(segments(np.zeros(length, np.float32), 16000))
    assert sum(map(len, pieces)) == length and max(map(len, pieces)) <= 29 * 16000


def test_the_short_window_holds_on_short_human_clips(whisper):
    clips = [(u, read_audio(u.path)) for u in read_librispeech(shared("data/librispeech/LibriSpeech/test-other"))]
    outcomes = [
        Outcome(
            id=u.id, passage="", question=u.text, gold=(), transcript=complete(whisper.listen("").finish(a.samples))
        )
        for u, a in clips
        if a.seconds < 5
    ]
    assert len(outcomes) > 30 and wer_figures(outcomes)["wer"] < 20


def test_a_batch_of_unequal_questions_on_pytorch_gives_the_logits_of_each_alone_and_of_the_cpu_path(whisper):
    network = Whisper(BASE, precision="float32", threads=2).network
    windows = [window(spoken(text).samples, short=True) for text in ("Who?", "When was the bridge opened?")]
    start = whisper.decoder._start
    fed = [[start, [2102, 30]], [[*start, 1133, 390, 264], [7283]]]

    def logits(network, index):
        audio, cache = (yield from steps(network.encode(windows[index]))), network.cache(20)
        for tokens in fed[index]:
            last = yield from steps(network.decode(audio, cache, tokens, [len(tokens) - 1]))
        return last[0]

    def in_step(jobs):
        calls = [next(job) for job in jobs]
        for _ in range(2):
            results = calls[0].function([call.item for call in calls])
            calls = [job.send(result) for job, result in zip(jobs, results, strict=True)]
        return [result[0][0] for result in calls[0].function([call.item for call in calls])]

    for index, batched in enumerate(in_step([logits(network, 0), logits(network, 1)])):
        assert np.allclose(batched, complete(logits(network, index)), atol=1e-3)
        assert np.corrcoef(batched, complete(logits(whisper.network, index)))[0, 1] > 0.99
