"""The real decoder on the eight-word model of tests/kaldi, and the model's download from a server on loopback."""

import functools
import hashlib
import http.server
import re
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from speechsquad.audio import Audio
from speechsquad.components.asr.kaldi import Kaldi
from speechsquad.components.tts.piper import Piper
from speechsquad.errors import Problem

MODEL = Path(__file__).parents[1] / "kaldi" / "model"
NAME = "eight-words"
VOICES = ["en_US-ljspeech-medium", "en_US-john-medium", "en_US-kristin-medium"]
WHO, WHEN = "who built the bridge", "when was the bridge built"

piper = functools.cache(Piper)


def spoken(words, voice=VOICES[0]):
    samples = np.concatenate(list(piper(voice).speak(f"{words}?")))
    return Audio(samples * (0.7 / np.abs(samples).max()), piper(voice).rate_hz).at(Kaldi.rate_hz).samples


def silence(seconds):
    return np.zeros(round(seconds * Kaldi.rate_hz), np.float32)


def heard(kaldi, samples, chunk=None):
    listener = kaldi.listen("")
    if chunk is None:
        return listener.finish(samples)
    for start in range(0, len(samples), chunk):
        listener.feed(samples[start : start + chunk])
    return listener.finish(silence(0))


def from_folder(folder):
    return Kaldi(name="", url="", sha256="", model=str(folder))


@pytest.fixture(scope="module")
def kaldi():
    return from_folder(MODEL)


@pytest.fixture(scope="module")
def who():
    return spoken(WHO)


@pytest.mark.parametrize("voice", VOICES)
@pytest.mark.parametrize("words", [WHO, WHEN])
def test_hears_the_words_that_were_said(kaldi, words, voice):
    assert heard(kaldi, spoken(words, voice)) == words


def test_other_words_give_another_transcript(kaldi):
    assert heard(kaldi, spoken("seven yellow taxis")) not in (WHO, WHEN)


@pytest.mark.parametrize("chunk", [97, 1600, 16_000])
def test_chunks_are_heard_as_the_whole_is(kaldi, who, chunk):
    assert heard(kaldi, who, chunk) == heard(kaldi, who) == WHO


@pytest.mark.parametrize("chunk", [None, 1600])
def test_words_on_both_sides_of_a_long_pause_are_kept(kaldi, who, chunk):
    samples = np.concatenate([silence(6), who, silence(3), spoken(WHEN), silence(3)])
    assert heard(kaldi, samples, chunk) == f"{WHO} {WHEN}"


@pytest.mark.parametrize("chunk", [None, 1600])
@pytest.mark.parametrize("seconds", [0, 0.01, 6])
def test_silence_gives_no_words(kaldi, seconds, chunk):
    assert heard(kaldi, silence(seconds), chunk) == ""


def test_questions_heard_at_once_do_not_mix(kaldi, who):
    with ThreadPoolExecutor(4) as pool:
        transcripts = pool.map(lambda samples: heard(kaldi, samples, 1600), [who, spoken(WHEN)] * 4)
    assert list(transcripts) == [WHO, WHEN] * 4


@pytest.mark.parametrize("name", [".", "absent"])
def test_a_folder_that_is_no_model_is_a_problem(tmp_path, name):
    with pytest.raises(Problem, match="not a Vosk model folder"):
        from_folder(tmp_path / name)


@pytest.mark.parametrize("part", ["am/final.mdl", "graph/HCLG.fst"])
def test_a_damaged_model_is_a_problem(tmp_path, part):
    folder = shutil.copytree(MODEL, tmp_path / NAME)
    (folder / part).write_text("damaged")
    with pytest.raises(Problem, match=re.escape(f"cannot load the model in {folder}")):
        from_folder(folder)


@pytest.fixture
def cache(who, tmp_path, monkeypatch):
    """An empty cache. Asking for `who` first lets Piper speak from the usual one."""
    monkeypatch.setenv("SPEECHSQUAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


@pytest.fixture
def archive(tmp_path):
    """A zip with one top folder, as Vosk's models have."""
    shutil.copytree(MODEL, tmp_path / NAME)
    return Path(shutil.make_archive(tmp_path / NAME, "zip", tmp_path, NAME))


@pytest.fixture
def server(archive):
    body = archive.read_bytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append(self.path)
            time.sleep(site.delay_s)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(site.body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.body, site.delay_s, site.requests = body, 0, []
        site.url = f"http://127.0.0.1:{site.server_port}/{NAME}.zip"
        site.sha256 = hashlib.sha256(body).hexdigest()
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        yield site
        site.shutdown()


@pytest.fixture
def closed_url():
    with socket.socket() as reserved:  # bound, so that nothing else can listen there
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/{NAME}.zip"


def test_the_model_is_fetched_once(cache, server, who):
    first, second = (Kaldi(NAME, server.url, server.sha256) for _ in range(2))
    assert heard(first, who) == heard(second, who) == WHO
    assert first.version == second.version
    assert len(server.requests) == 1
    assert not list(cache.rglob("*.zip"))


def test_parallel_callers_fetch_it_once(cache, server, who):
    server.delay_s = 0.3  # so that all four arrive before the first has it
    with ThreadPoolExecutor(4) as pool:
        engines = list(pool.map(lambda _: Kaldi(NAME, server.url, server.sha256), range(4)))
    assert [heard(engine, who) for engine in engines] == [WHO] * 4
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda body: body[::-1], "expected SHA-256"), (lambda body: body[: len(body) // 2], "Cannot download")],
    ids=["wrong digest", "cut off"],
)
def test_a_bad_download_is_a_problem_and_is_not_kept(cache, server, archive, who, spoil, message):
    server.body = spoil(archive.read_bytes())
    with pytest.raises(Problem, match=message):
        Kaldi(NAME, server.url, server.sha256)
    assert [path for path in (cache / "models").iterdir() if path.suffix != ".lock"] == []

    server.body = archive.read_bytes()
    assert heard(Kaldi(NAME, server.url, server.sha256), who) == WHO
    assert len(server.requests) == 2


def test_an_unreachable_server_fails_at_once_with_a_remedy(cache, closed_url):
    start = time.monotonic()
    with pytest.raises(Problem) as problem:
        Kaldi(NAME, closed_url, "0" * 64)
    assert time.monotonic() - start < 5
    for part in (closed_url, f"unzip it into {cache / 'models'}", "asr.model=DIR"):
        assert part in str(problem.value)


def test_a_model_unzipped_where_the_message_says_is_used(cache, closed_url, archive, who):
    with pytest.raises(Problem) as problem:
        Kaldi(NAME, closed_url, "0" * 64)
    shutil.unpack_archive(archive, re.search("unzip it into (.+), or ", str(problem.value))[1])
    assert heard(Kaldi(NAME, closed_url, "0" * 64), who) == WHO
