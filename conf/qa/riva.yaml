_target_: speechsquad.service.riva.clients.RivaReader
uri: ???  # HOST:PORT, or a list of replicas
connection: {tls: null, ca: null, certificate: null, key: null}  # metadata comes from SPEECHSQUAD_QA_METADATA
