_target_: speechsquad.tasks.serve.serve
component: null  # asr, qa or tts serves that stage alone, with Riva's API
host: 127.0.0.1  # 0.0.0.0 lets other machines in, with no authentication
port: 1337  # 0 takes a free one
