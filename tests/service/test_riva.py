"""NVIDIA's own client against our microservices; and our clients against ours, and against a server like NVIDIA's."""

import asyncio
import contextlib
import warnings
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import riva.client
from riva.client.proto import riva_asr_pb2, riva_asr_pb2_grpc

from speechsquad.audio import Audio, from_pcm16
from speechsquad.errors import Problem
from speechsquad.service.riva.clients import RivaRecognizer
from tests import support
from tests.support import PASSAGE, broken_promises, engine, spoken

WHO, SECRET = "What is the name of the river?", "k3y-0f-the-test"


@pytest.fixture(scope="module")
def uris(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield {
            stage: stack.enter_context(
                support.served(tmp_path_factory.mktemp(stage), f"task.component={stage}")
            ).address
            for stage in ("asr", "qa", "tts")
        }


def config(rate_hz=16000):
    return riva.client.RecognitionConfig(encoding=riva.client.AudioEncoding.LINEAR_PCM, sample_rate_hertz=rate_hz)


def test_nvidias_client_recognizes(uris):
    service, data = riva.client.ASRService(riva.client.Auth(uri=uris["asr"])), spoken(WHO).pcm16()
    whole = service.offline_recognize(spoken(WHO, 44100).wav(), riva.client.RecognitionConfig())
    assert whole.results[0].alternatives[0].transcript == WHO
    assert whole.results[0].audio_processed == pytest.approx(spoken(WHO).seconds, abs=0.01)
    streaming = riva.client.StreamingRecognitionConfig(config=config())
    chunks = (data[start : start + 3201] for start in range(0, len(data), 3201))
    (result,) = (r for response in service.streaming_response_generator(chunks, streaming) for r in response.results)
    assert (result.is_final, result.alternatives[0].transcript) == (True, WHO)


def test_nvidias_client_reads(uris):
    with warnings.catch_warnings(action="ignore"):
        service = riva.client.NLPService(riva.client.Auth(uri=uris["qa"]))
        assert service.natural_query("Who built the bridge?", PASSAGE).results[0].answer == "Ada Whitlock"


def test_nvidias_client_speaks(uris):
    service = riva.client.SpeechSynthesisService(riva.client.Auth(uri=uris["tts"]))
    whole = service.synthesize(WHO, sample_rate_hz=16000).audio
    assert b"".join(r.audio for r in service.synthesize_online([WHO, WHO], sample_rate_hz=16000)) == 2 * whole
    recognizer = riva.client.ASRService(riva.client.Auth(uri=uris["asr"]))
    assert recognizer.offline_recognize(whole, config()).results[0].alternatives[0].transcript == WHO
    assert 0.1 < np.abs(from_pcm16(whole)).max() < 1


@pytest.mark.parametrize(
    ("requests", "message"),
    [
        ([{"audio_content": bytes(100)}], "first message must be the config"),
        ([{"streaming_config": {"config": config()}}] * 2, "sent twice"),
        ([{"streaming_config": {"config": config(0)}}, {"audio_content": bytes(100)}], "sample_rate_hertz is 0"),
        ([{"streaming_config": {"config": config()}}], "no audio"),
        ([{"streaming_config": {"config": {"encoding": "FLAC"}}}], "LINEAR_PCM"),
    ],
    ids=range(5),
)
def test_a_bad_stream_is_refused(uris, requests, message):
    with grpc.insecure_channel(uris["asr"]) as channel, pytest.raises(grpc.RpcError) as caught:
        recognize = riva_asr_pb2_grpc.RivaSpeechRecognitionStub(channel).StreamingRecognize
        list(recognize(riva_asr_pb2.StreamingRecognizeRequest(**request) for request in requests))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT and message in caught.value.details()


@pytest.mark.parametrize("stage", ["asr", "qa", "tts"])
def test_our_clients_keep_the_contract(uris, stage):
    assert broken_promises(stage, f"{stage}=riva", f"{stage}.uri={uris[stage]}") == {}


class LikeNvidias(riva_asr_pb2_grpc.RivaSpeechRecognitionServicer):
    """It ends a result at each pause, and does not list its models."""

    def __init__(self):
        self.calls = []

    def StreamingRecognize(self, requests, context):
        self.calls.append((next(requests).streaming_config, dict(context.invocation_metadata())))
        if not any(b"".join(request.audio_content for request in requests)):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, f"{SECRET} has expired")
        for text, is_final in [("who", False), ("who built ", True), ("a", False), ("the bridge ", True)]:
            result = {"alternatives": [{"transcript": text}], "is_final": is_final}
            yield riva_asr_pb2.StreamingRecognizeResponse(results=[result])

    def GetRivaSpeechRecognitionConfig(self, request, context):
        context.abort(grpc.StatusCode.UNIMPLEMENTED, "")


@contextlib.contextmanager
def like_nvidias(credentials=None):
    server, servicer, anywhere = grpc.server(ThreadPoolExecutor(8)), LikeNvidias(), "127.0.0.1:0"
    riva_asr_pb2_grpc.add_RivaSpeechRecognitionServicer_to_server(servicer, server)
    port = server.add_secure_port(anywhere, credentials) if credentials else server.add_insecure_port(anywhere)
    server.start()
    try:
        yield f"127.0.0.1:{port}", servicer.calls
    finally:
        server.stop(0).wait()


def test_over_tls_final_results_are_joined_and_no_passage_is_sent(tmp_path, credentials, monkeypatch):
    monkeypatch.setenv("SPEECHSQUAD_ASR_METADATA", f"authorization=Bearer {SECRET}")
    files = {"ca": "cert.pem", "certificate": "cert.pem", "key": "key.pem"}
    with like_nvidias(credentials) as (uri, calls):
        words = "asr=riva", f"asr.uri={uri}"
        with pytest.raises(Problem, match=r"asr\.connection\.tls=true\?"):
            engine("asr", *words)
        tls = "asr.connection.tls=true", *(f"asr.connection.{key}={tmp_path / name}" for key, name in files.items())
        client = engine("asr", *words, *tls)

        async def main():
            assert await client.listen(PASSAGE).finish(spoken(WHO).samples) == "who built the bridge"
            with pytest.raises(Problem, match=r"UNAUTHENTICATED: \*\*\* has expired"):
                await client.listen(PASSAGE).finish(Audio(np.zeros(99, np.float32), 16000).samples)

        asyncio.run(main())
    sent, metadata = calls[0]
    assert metadata["authorization"] == f"Bearer {SECRET}" and "Whitlock" not in str(sent) and not client.use_passage


def test_each_question_goes_to_the_replica_with_the_fewest_open():
    with like_nvidias() as (first, on_first), like_nvidias() as (second, on_second):
        client = RivaRecognizer([first, second])

        async def main():
            await (slow := client.listen("")).feed(spoken(WHO).samples)
            for _ in range(4):
                await client.listen("").finish(spoken(WHO).samples)
            await slow.finish(spoken(WHO).samples)

        asyncio.run(main())
    assert (len(on_first), len(on_second)) == (1, 4)


def test_replicas_with_different_models_are_refused(uris):
    with like_nvidias() as (other, _), pytest.raises(Problem, match="do not run the same models"):
        RivaRecognizer([uris["asr"], other])
