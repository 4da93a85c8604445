_target_: speechsquad.components.codec.classical.Ffmpeg
encoder: libopus
container: ogg
rate_hz: 48000
bitrate_bps: 12000  # what is asked for; a run reports what was spent
options: {application: voip}  # audio suits music
