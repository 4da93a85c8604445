_target_: speechsquad.components.codec.classical.Ffmpeg
encoder: pcm_mulaw
container: wav
rate_hz: 8000
