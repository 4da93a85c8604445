"""What the HTTP clients make of a server's replies, and where their keys go."""

import asyncio
import threading

import pytest

from speechsquad.errors import Problem
from speechsquad.service.contract import Trial
from speechsquad.service.scheduler import Scheduler
from tests.command import run
from tests.components.web_servers import chat, web_server
from tests.support import PASSAGE, engine, squad_file

SECRET = "sk-0f-the-test"


def read(reply):
    with web_server(lambda: reply) as server:
        reader = engine("qa", "qa=openai", f"qa.url={server.url}", "qa.model=m")
        return asyncio.run(reader.read("Who built it?", PASSAGE)).text, server.seen


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        ("\u201cAda Whitlock.\u201d\n", "Ada Whitlock"),
        ("<think>It says Ada.\nSo:</think> Ada", "Ada"),
        ("no answer.", ""),
        (None, ""),
        ("I think it was Ada", "I think it was Ada"),
    ],
)
def test_a_chat_reply(content, answer):
    assert read(chat(content))[0] == answer


def test_a_reply_cut_off_while_thinking_is_no_abstention():
    with pytest.raises(Problem, match="max_tokens"):
        read(chat("<think>Let me see", "length"))


def test_the_key_for_openai_itself_goes_to_no_other_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    ((headers, _),) = read(chat("Ada"))[1]
    assert SECRET not in str(headers)


def test_a_key_is_sent_once_and_saved_nowhere(tmp_path):
    with web_server(lambda: (500, {"error": f"{SECRET} is broke"})) as server:
        words = "task=accuracy", "task.spoken=false", "qa=openai", f"qa.url={server.url}", "qa.model=m"
        env = {"SPEECHSQUAD_QA_API_KEY": SECRET}
        result = run(tmp_path, *words, f"data.path={squad_file(tmp_path)}", env=env, status=1)
    assert [headers["Authorization"] for headers, _ in server.seen] == [f"Bearer {SECRET}"]
    assert "*** is broke" in result.stderr and SECRET not in result.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []


def test_more_questions_wait_on_a_server_than_there_are_cores():
    everyone = threading.Barrier(24, timeout=20)

    def once_all_have_come():
        everyone.wait()
        return chat("Ada")

    with web_server(once_all_have_come) as server:
        reader = engine("qa", "qa=openai", f"qa.url={server.url}", "qa.model=m")

        async def main():
            trial = Trial(reader, scheduler := Scheduler(1, 1), None, None)
            answers = await asyncio.gather(*(trial.read("Who?", PASSAGE) for _ in range(24)))
            scheduler.close()
            return {answer.text for answer in answers}

        assert asyncio.run(main()) == {"Ada"}


@pytest.mark.parametrize(
    ("reply", "message"), [((400, b""), "has it the voice"), ((200, b"ID3" * 99), "no WAV header")]
)
def test_marytts_faults_are_named(reply, message):
    with web_server(lambda: reply) as server, pytest.raises(Problem, match=message):
        asyncio.run(anext(engine("tts", "tts=marytts", f"tts.url={server.url}").speak("Ada")))
