_target_: speechsquad.components.asr.openai.OpenAiRecognizer
url: ???  # such as http://127.0.0.1:8000/v1; a key comes from SPEECHSQUAD_ASR_API_KEY
model: ???
language: en
