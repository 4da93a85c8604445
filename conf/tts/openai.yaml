_target_: speechsquad.components.tts.openai.OpenAiSynthesizer
url: ???  # such as http://127.0.0.1:8000/v1; a key comes from SPEECHSQUAD_TTS_API_KEY
model: ???
voice: ???
rate_hz: 22050  # what the audio is converted to
