_target_: speechsquad.tasks.serve.serve
host: 127.0.0.1  # 0.0.0.0 lets other machines in, with no authentication
port: 1337  # 0 takes a free one
