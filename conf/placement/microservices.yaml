# NVIDIA's design: a coordinator, and a gRPC service for each stage.
defaults: [single, _self_]
asr: {process: true}
qa: {process: true}
tts: {process: true}
