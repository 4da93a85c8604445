from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AudioEncoding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LINEAR_PCM: _ClassVar[AudioEncoding]
LINEAR_PCM: AudioEncoding

class AudioConfig(_message.Message):
    __slots__ = ("encoding", "sample_rate_hertz", "language_code", "audio_channel_count")
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_HERTZ_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_CODE_FIELD_NUMBER: _ClassVar[int]
    AUDIO_CHANNEL_COUNT_FIELD_NUMBER: _ClassVar[int]
    encoding: AudioEncoding
    sample_rate_hertz: int
    language_code: str
    audio_channel_count: int
    def __init__(self, encoding: _Optional[_Union[AudioEncoding, str]] = ..., sample_rate_hertz: _Optional[int] = ..., language_code: _Optional[str] = ..., audio_channel_count: _Optional[int] = ...) -> None: ...

class SpeechSquadConfig(_message.Message):
    __slots__ = ("input_audio_config", "output_audio_config", "squad_context")
    INPUT_AUDIO_CONFIG_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_AUDIO_CONFIG_FIELD_NUMBER: _ClassVar[int]
    SQUAD_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    input_audio_config: AudioConfig
    output_audio_config: AudioConfig
    squad_context: str
    def __init__(self, input_audio_config: _Optional[_Union[AudioConfig, _Mapping]] = ..., output_audio_config: _Optional[_Union[AudioConfig, _Mapping]] = ..., squad_context: _Optional[str] = ...) -> None: ...

class SpeechSquadInferRequest(_message.Message):
    __slots__ = ("speech_squad_config", "audio_content")
    SPEECH_SQUAD_CONFIG_FIELD_NUMBER: _ClassVar[int]
    AUDIO_CONTENT_FIELD_NUMBER: _ClassVar[int]
    speech_squad_config: SpeechSquadConfig
    audio_content: bytes
    def __init__(self, speech_squad_config: _Optional[_Union[SpeechSquadConfig, _Mapping]] = ..., audio_content: _Optional[bytes] = ...) -> None: ...

class SpeechSquadResponseMeta(_message.Message):
    __slots__ = ("squad_question", "squad_answer", "squad_confidence", "asr_transcription", "asr_confidence", "component_timing")
    class ComponentTimingEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    SQUAD_QUESTION_FIELD_NUMBER: _ClassVar[int]
    SQUAD_ANSWER_FIELD_NUMBER: _ClassVar[int]
    SQUAD_CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    ASR_TRANSCRIPTION_FIELD_NUMBER: _ClassVar[int]
    ASR_CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    COMPONENT_TIMING_FIELD_NUMBER: _ClassVar[int]
    squad_question: str
    squad_answer: str
    squad_confidence: float
    asr_transcription: str
    asr_confidence: str
    component_timing: _containers.ScalarMap[str, float]
    def __init__(self, squad_question: _Optional[str] = ..., squad_answer: _Optional[str] = ..., squad_confidence: _Optional[float] = ..., asr_transcription: _Optional[str] = ..., asr_confidence: _Optional[str] = ..., component_timing: _Optional[_Mapping[str, float]] = ...) -> None: ...

class SpeechSquadInferResponse(_message.Message):
    __slots__ = ("metadata", "audio_content")
    METADATA_FIELD_NUMBER: _ClassVar[int]
    AUDIO_CONTENT_FIELD_NUMBER: _ClassVar[int]
    metadata: SpeechSquadResponseMeta
    audio_content: bytes
    def __init__(self, metadata: _Optional[_Union[SpeechSquadResponseMeta, _Mapping]] = ..., audio_content: _Optional[bytes] = ...) -> None: ...
