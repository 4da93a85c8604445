_target_: speechsquad.service.riva.clients.RivaSynthesizer
uri: ???  # HOST:PORT, or a list of replicas
connection: {tls: null, ca: null, certificate: null, key: null}  # metadata comes from SPEECHSQUAD_TTS_METADATA
voice: null  # null lets the server choose
language: en-US
rate_hz: 22050
