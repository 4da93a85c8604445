_target_: speechsquad.components.qa.openai.OpenAiReader
url: ???  # such as http://127.0.0.1:8000/v1; a key comes from SPEECHSQUAD_QA_API_KEY
model: ???
abstention: No answer
instruction: >-
  Answer the question with the shortest exact quotation from the passage, and with nothing else.
  If the passage does not hold the answer, reply with exactly: ${.abstention}
options: {temperature: 0, max_tokens: 64}  # added to each request; null leaves one out
