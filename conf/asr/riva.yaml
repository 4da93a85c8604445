_target_: speechsquad.service.riva.clients.RivaRecognizer
uri: ???  # HOST:PORT, or a list of replicas
connection: {tls: null, ca: null, certificate: null, key: null}  # metadata comes from SPEECHSQUAD_ASR_METADATA
model: null  # null lets the server choose
language: en-US
use_passage: true  # send the passage, if the server is ours
