"""Someone else's server: TLS, call metadata, and answers that come too soon."""

import grpc

from tests.command import run, summary
from tests.support import scripted, short_recordings, sound, text

SECRET = "k3y-0f-the-test"
ENV = {"SPEECHSQUAD_METADATA": f"Authorization=Bearer {SECRET}, function-id=abcd"}


def test_mutual_tls_carries_the_key_which_is_saved_nowhere(tmp_path, credentials):
    seen = []

    def handler(requests, context):
        list(requests)
        seen.append(dict(context.invocation_metadata()))
        if len(seen) == 3:
            context.abort(grpc.StatusCode.UNAUTHENTICATED, f"{SECRET} has expired")
        yield from (text(), sound(100, dtype="<i2"))

    with scripted(handler, credentials=credentials) as address:
        words = f"target={address}", "streams=1", "questions=3", "answer_format=int16", *short_recordings(tmp_path)
        files = "connection.ca=cert.pem", "connection.certificate=cert.pem", "connection.key=key.pem"
        figures = summary(tmp_path, *words, "connection.tls=true", *files, env=ENV)
        assert "connection.tls=true?" in run(tmp_path, *words, "timeout_s=1", status=1).stderr
        assert "trusted" in run(tmp_path, *words, "connection.tls=true", "timeout_s=1", status=1).stderr
    assert figures["answered"] == 2 and "UNAUTHENTICATED: *** has expired" in figures["invalid_reasons"]
    assert (seen[0]["authorization"], seen[0]["function-id"]) == (f"Bearer {SECRET}", "abcd")
    assert [path for path in tmp_path.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []


def test_a_server_that_hangs_up_early_has_neither_a_valid_latency_nor_any_capacity(tmp_path):
    with scripted(lambda *_: iter([text(), sound(100)])) as address:
        words = f"target={address}", "questions=4", *short_recordings(tmp_path, seconds=20)
        shown = run(tmp_path, "-m", *words, "streams=1", "hydra.sweep.dir=sweep").stdout
        found = summary(tmp_path, *words, "task=capacity", "streams=1", "task.early_percent=100")
    for told in shown, (tmp_path / "sweep/report.md").read_text():
        assert "An early answer began before" in told and "the server ended 4 stream(s)" in told
    assert found["max_streams"] == 0 and "cut_short" in found["bound_by"]


def test_metadata_does_not_go_in_the_clear_to_a_host_not_known_as_loopback(tmp_path):
    # An IPv4-mapped form of the loopback address: were the guard to fail, nothing would leave this machine.
    assert "in the clear" in run(tmp_path, "target=[::ffff:127.0.0.1]:1", env=ENV, status=1).stderr
