"""The SpeechSquad protocol's messages and names."""

from speechsquad.wire.speechsquad_pb2 import AudioConfig
from speechsquad.wire.speechsquad_pb2 import SpeechSquadConfig as StreamConfig
from speechsquad.wire.speechsquad_pb2 import SpeechSquadInferRequest as Request
from speechsquad.wire.speechsquad_pb2 import SpeechSquadInferResponse as Response
from speechsquad.wire.speechsquad_pb2 import SpeechSquadResponseMeta as Meta

__all__ = ["AudioConfig", "Meta", "Request", "Response", "StreamConfig"]

SERVICE, METHOD = "SpeechSquadService", "SpeechSquadInfer"
ANSWER_RATE_HZ = 22_050
STAGE_TIMINGS = {
    "asr": "tracing.speech_squad.asr_latency",
    "qa": "tracing.speech_squad.nlp_latency",
    "tts": "tracing.speech_squad.tts_latency",
}
