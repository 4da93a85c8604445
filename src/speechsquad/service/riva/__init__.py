"""NVIDIA Riva's API: our three microservices, and the one client for them and for a real Riva or NIM server.

Ours add three things, each where the API leaves room. A model's config says that the server is ours, and describes its
engine; a recognition config may carry the passage; and a call's metadata may mark it as work done ahead.
"""

from contextvars import ContextVar

OURS, PASSAGE, AHEAD = "speechsquad", "speechsquad_passage", "speechsquad-ahead"
SERVICES = {
    "asr": "nvidia.riva.asr.RivaSpeechRecognition",
    "qa": "nvidia.riva.nlp.RivaLanguageUnderstanding",
    "tts": "nvidia.riva.tts.RivaSpeechSynthesis",
}
TIMINGS = {  # in a call's trailing metadata, in ms
    "asr": "tracing.server_latency.streaming_recognition",
    "qa": "tracing.server_latency.natural_query",
    "tts": "tracing.server_latency.speech_synthesis",
}
RELAYED_TIMINGS: ContextVar[dict[str, float]] = ContextVar("RELAYED_TIMINGS")  # where the clients put them
