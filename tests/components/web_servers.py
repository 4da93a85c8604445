"""OpenAI's and MaryTTS's HTTP APIs on loopback, with our real engines behind them."""

import contextlib
import email
import functools
import http.server
import json
import re
import threading
from urllib.parse import parse_qsl

import numpy as np

from speechsquad.audio import Audio, joined
from speechsquad.components.work import complete
from speechsquad.intake import Intake
from tests.support import engine, piper

ours = functools.cache(engine)


def wav(text, rate_hz):
    return Audio(joined(piper().speak(text)), piper().rate_hz).at(rate_hz).wav()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((self.headers, body))
        status, reply = self.server.script() if self.server.script else getattr(self, self.path.split("/")[-1])(body)
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "audio/wav" if reply is data else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def transcriptions(self, body):
        form = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
        (file,) = (part.get_payload(decode=True) for part in form.get_payload() if part.get_filename())
        samples = joined(Intake(None, None, 16000).whole(file))
        return 200, {"text": complete(ours("asr").listen("").finish(samples))}

    def completions(self, body):
        asked = re.fullmatch(r"(?s)Passage: (.*)\n\nQuestion: (.*)", json.loads(body)["messages"][-1]["content"])
        return chat(f'"{complete(ours("qa").read(asked[2], asked[1])).text or "No answer"}."')

    def speech(self, body):
        return 200, wav(json.loads(body)["input"], 24000)

    def process(self, body):
        form = dict(parse_qsl(body.decode()))
        fixed = {"INPUT_TYPE": "TEXT", "OUTPUT_TYPE": "AUDIO", "LOCALE": "en_US", "AUDIO": "WAVE_FILE"}
        if not form.items() >= (fixed | {"VOICE": "cmu-slt-hsmm"}).items():
            return 400, b""
        if not re.search("[a-z0-9]", form["INPUT_TEXT"]):
            return 200, Audio(np.zeros(0), 48000).wav()
        return 200, wav(form["INPUT_TEXT"], 48000)

    def log_message(self, *_):
        pass


def chat(content, finish_reason="stop"):
    return 200, {"choices": [{"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}]}


@contextlib.contextmanager
def web_server(script=None):
    """`script()`, if given, makes every reply: a status, and bytes or a JSON value."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
    server.request_queue_size, server.script, server.seen = 64, script, []
    server.server_bind()
    server.server_activate()
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()
