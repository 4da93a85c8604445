"""The real service, as `task=serve` runs it in both placements, through a plain gRPC client."""

import asyncio
import json
import random
import subprocess
import sys
import time

import grpc
import numpy as np
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks.misbehaving import EXPECTED, Misbehaving
from speechsquad import wire
from speechsquad.audio import Audio
from speechsquad.service.contract import FILLER
from speechsquad.service.riva import TIMINGS
from tests import support
from tests.command import run
from tests.support import PASSAGE, spoken

WHO = "Who built the bridge?"
IDLE_S = 4


@pytest.fixture(scope="module", params=["single", "microservices"])
def service(tmp_path_factory, request):
    with support.served(
        tmp_path_factory.mktemp("serve"), f"placement={request.param}", f"service.idle_timeout_s={IDLE_S}"
    ) as process:
        process.placement = request.param
        yield process


@pytest.fixture(scope="module")
def infer(service):
    with grpc.insecure_channel(service.address) as channel:
        path = f"/{wire.SERVICE}/{wire.METHOD}"
        yield channel.stream_stream(path, wire.Request.SerializeToString, wire.Response.FromString)


def config(passage=PASSAGE, rate_hz=16000, channels=1, output_hz=22050):
    return wire.Request(
        speech_squad_config={
            "input_audio_config": {"sample_rate_hertz": rate_hz, "audio_channel_count": channels},
            "output_audio_config": {"sample_rate_hertz": output_hz},
            "squad_context": passage,
        }
    )


def chunks(data, size=6401):
    return [wire.Request(audio_content=data[start : start + size]) for start in range(0, len(data), size)]


def ask(infer, data, **settings):
    first, *audio, last = infer(iter([config(**settings), *chunks(data)]), timeout=120)
    return first.metadata, np.frombuffer(b"".join(r.audio_content for r in audio), "<f4"), last.metadata


def test_the_text_then_audio_then_timings(infer, service):
    meta, audio, last = ask(infer, spoken(WHO).pcm16())
    assert (meta.squad_question, meta.squad_answer, dict(meta.component_timing)) == (WHO, "Ada Whitlock", {})
    relayed = [*TIMINGS.values()] * (service.placement == "microservices")
    assert set(last.component_timing) == {*wire.STAGE_TIMINGS.values(), *relayed} and not last.squad_question
    whole = np.concatenate(list(support.piper("en_US-ljspeech-medium").speak("Ada Whitlock")))
    assert len(audio) > 0.8 * len(whole) and np.allclose(audio, whole[-len(audio) :], atol=1e-4)


def test_it_is_healthy_and_on_loopback_only(service):
    with grpc.insecure_channel(service.address) as channel:
        for name in ("", wire.SERVICE):
            reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name))
            assert reply.status == reply.SERVING
    children = psutil.Process(service.pid).children()
    listening = [c.laddr.ip for child in children for c in child.net_connections() if c.status == "LISTEN"]
    assert len(listening) == (1 if service.placement == "single" else 4) and all(
        ip.endswith("127.0.0.1") for ip in listening
    )


def test_a_second_service_cannot_take_the_same_port(service, tmp_path):
    words = "task=serve", "task.component=tts", "tts=espeak", f"task.port={service.address.split(':')[1]}"
    assert "the port is in use" in run(tmp_path, *words, status=1).stderr


def test_the_passage_reaches_the_recognizer(infer):
    question = "Does the Karsovia Bridge stand at Dunmere?"
    assert ask(infer, spoken(question).pcm16())[0].asr_transcription == question


def test_an_answer_at_the_end_of_800_tokens_is_found(infer):
    assert ask(infer, spoken(WHO).pcm16(), passage=FILLER * 42 + PASSAGE)[0].squad_answer == "Ada Whitlock"


def test_an_answer_in_another_script_has_audio(infer):
    meta, audio, _ = ask(infer, spoken(WHO).pcm16(), passage="The bridge was built by Δημήτρης Παππάς in 1932.")
    assert "Παππ" in meta.squad_answer and np.abs(audio).max() > 0.05


@pytest.mark.parametrize(("rate_hz", "channels"), [(8000, 1), (22050, 1), (44100, 2), (48000, 2)])
def test_any_rate_and_stereo_give_the_same_answer(infer, rate_hz, channels):
    data = Audio(np.repeat(spoken(WHO, rate_hz).samples, channels), rate_hz).pcm16()
    assert ask(infer, data, rate_hz=rate_hz, channels=channels)[0].squad_answer == "Ada Whitlock"


def test_the_answer_comes_at_the_rate_asked_for(infer):
    lengths = [len(ask(infer, spoken(WHO).wav(), output_hz=hz)[1]) / hz for hz in (8000, 22050, 48000)]
    assert lengths == pytest.approx([lengths[1]] * 3, abs=0.001)


@pytest.mark.parametrize("level", [0, 0.003, 0.1])
def test_silence_and_hiss_give_no_words(infer, level):
    meta, audio, _ = ask(infer, Audio(np.random.default_rng(0).normal(0, level, 32000), 16000).pcm16())
    assert (meta.asr_transcription, meta.squad_answer) == ("", "") and np.abs(audio).max() > 0.05


def test_a_long_question_and_the_next_are_heard_whole(infer):
    things = [
        "apples",
        "windows",
        "horses",
        "candles",
        "rivers",
        "doctors",
        "gardens",
        "engines",
        "letters",
        "mountains",
        "pencils",
        "islands",
    ]
    story = " ".join(f"Later that day we talked for a long while about {thing}." for thing in things)
    assert spoken(story).seconds > 35
    heard = ask(infer, spoken(story).pcm16())[0].asr_transcription
    assert [thing for thing in things if heard.count(thing) != 1] == []
    assert ask(infer, spoken(WHO).pcm16())[0].asr_transcription == WHO


def test_work_done_ahead_changes_neither_the_words_nor_the_audio(infer):
    def paced():
        yield config()
        for chunk in chunks(spoken("Who built the bridge, or rather, when did a flood damage it?").pcm16()):
            time.sleep(0.15)
            yield chunk

    first, *audio, _ = infer(paced())
    meta, whole, _ = ask(infer, spoken("Who built the bridge, or rather, when did a flood damage it?").pcm16())
    assert first.metadata == meta and "flood" in meta.asr_transcription
    assert b"".join(r.audio_content for r in audio) == whole.tobytes()


@pytest.mark.parametrize(
    ("requests", "message"),
    [
        ([], "first message must be the config"),
        (chunks(bytes(100)), "first message must be the config"),
        ([config(), config()], "sent twice"),
        ([config(rate_hz=0)], "sample_rate_hertz is 0"),
        ([config(channels=-1)], "audio_channel_count"),
        ([config()], "no audio"),
        ([config(passage="a" * 100_001)], "passage is longer"),
        ([config(), *chunks(bytes(121 * 32000), 1 << 20)], "longer than the limit of 120 s"),
    ],
    ids=range(8),
)
def test_a_bad_stream_is_refused_and_harms_no_other(infer, requests, message):
    good = infer(iter([config(), *chunks(spoken(WHO).pcm16())]))
    with pytest.raises(grpc.RpcError) as caught:
        list(infer(iter(requests)))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT and message in caught.value.details()
    assert next(good).metadata.squad_answer == "Ada Whitlock"


def test_clients_that_vanish_stall_or_send_nonsense_harm_no_other_and_leave_no_socket(infer, service):
    async def all_at_once():
        clients = Misbehaving(service.address, PASSAGE, spoken(WHO).pcm16(), IDLE_S, random.Random(0))
        good = asyncio.to_thread(ask, infer, spoken(WHO).pcm16())
        return await asyncio.gather(good, *(getattr(clients, kind)() for kind in EXPECTED))

    def sockets():
        return sum(len(child.net_connections()) for child in psutil.Process(service.pid).children())

    ask(infer, spoken(WHO).pcm16())
    before = sockets()
    (meta, _, _), *endings = asyncio.run(all_at_once())
    assert dict(zip(EXPECTED, endings, strict=True)) == EXPECTED and meta.squad_answer == "Ada Whitlock"
    support.wait_until(lambda: sockets() <= before, 10)


def test_the_independent_client_gets_right_and_audible_answers(service, tmp_path):
    probe, squad = support.shared("tools/probe_client.py"), support.squad_file(tmp_path)
    run(tmp_path, "task=voice", f"data.path={squad}", "task.output=voiced")
    command = [sys.executable, probe, service.address, tmp_path / "voiced/questions.jsonl", squad, "--streams", "3"]
    result = json.loads(subprocess.check_output(command))
    assert (result["answered"], result["f1"], result["inaudible"], result["early"]) == (5, 100, 0, 0)
