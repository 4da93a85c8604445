import json
import os
import shutil

import numpy as np
import pytest
import soundfile
import torch

from speechsquad.audio import Audio, joined
from speechsquad.audiofiles import read_audio
from speechsquad.data.corpus import SAMPLE
from speechsquad.errors import Problem
from speechsquad.isolation import Crashed, isolated
from speechsquad.records import CLIPS, Reconstructed, read_records
from speechsquad.results.clips import clip_figures
from tests.command import run
from tests.support import mlflow_runs, performed, scripted, sound, squad_file, text
from tests.toy_codec import Toy, toy

SPEECH = [read_audio(path).samples for path in sorted(SAMPLE.glob("*.flac"))]
QUICK = "task.metrics=[si_sdr,mse]"
pytestmark = pytest.mark.usefixtures("own_cache")


def corpus(folder, **clips):
    for name, samples in clips.items():
        (path := folder / f"{name.replace('__', '/')}.wav").parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, 16000)
    return "task=reconstruct", "corpus=folder", f"corpus.path={folder}"


def records(run):
    return {record.id.removesuffix(".wav"): record for record in read_records(run.folder / CLIPS, Reconstructed)}


def test_clips_that_cannot_be_scored_are_skipped_with_the_reason_and_counted(tmp_path):
    clips = {"silent": np.zeros(32000), "tiny": SPEECH[0][4000:4100], "short": SPEECH[0][4000:7200], "fine": SPEECH[0]}
    done = performed(tmp_path / "run", *corpus(tmp_path / "c", **clips), "codec=g711", "task.speaker_model=resemblyzer")
    found, figures = records(done), done.summary()
    assert set(found["silent"].skipped.values()) == {"the clip is silent in mono"} and not found["silent"].scores
    assert len(found["tiny"].skipped) == len(found["fine"].scores) == 10 and not found["tiny"].scores
    assert set(found["short"].skipped) == {"pesq_wb", "pesq_nb", "stoi", "visqol", "speaker_similarity"}
    assert (figures["stoi_scored"], figures["stoi_skipped"], figures["mse_scored"], figures["valid"]) == (1, 3, 2, True)
    assert figures["stoi"] == found["fine"].scores["stoi"] > 0.95 and "STOI needs" in figures["skipped_reasons"]
    assert figures["pesq_nb"] > 4 > figures["pesq_wb"] and 2.5 < figures["visqol"] < 5
    assert len([*(done.folder / "pairs").glob("*-decoded.wav")]) == 2


def test_three_minutes_with_pauses_are_scored(tmp_path):
    long = joined(part for index in range(80) for part in (SPEECH[index % 36], np.zeros(12000, "f4")))
    assert len(long) > 170 * 16000
    words = *corpus(tmp_path / "c", long=long), "codec=g711", "task.metrics=pesq_nb"
    assert 4 < performed(tmp_path / "run", *words).summary()["pesq_nb"] < 4.6


def test_a_crash_costs_only_its_call():
    with pytest.raises(Crashed):
        isolated(os.abort)
    assert isolated(abs, -2) == 2


def test_a_clip_scores_the_same_in_any_company_and_is_encoded_once(tmp_path, own_cache):
    one, three = SPEECH[0][:16000], joined(SPEECH[1:4])[:48000]
    words = "codec=mimi", QUICK, "task.pairs=0"
    alone = performed(tmp_path / "alone", *corpus(tmp_path / "a", one=one), *words)
    shutil.rmtree(own_cache / "latents")
    shutil.rmtree(own_cache / "scores")
    both = performed(tmp_path / "both", *(pair := corpus(tmp_path / "b", one=one, three=three)), *words)
    assert records(both)["one"].scores == records(alone)["one"].scores and both.summary()["encoded_now"] == 2
    fewer = performed(tmp_path / "fewer", *pair, *words, "codec.codebooks=2").summary()
    assert fewer["encoded_now"] == 0 and "encode_rtfx" not in fewer and fewer["si_sdr"] < both.summary()["si_sdr"]
    assert fewer["bitrate_bps"] == pytest.approx(275, rel=0.03)


def test_a_stopped_run_resumes_and_a_changed_file_is_scored_again(tmp_path):
    words = *corpus(tmp_path / "c", a=SPEECH[0], b=SPEECH[1], c=SPEECH[2]), "codec=g711", QUICK, "task.pairs=0"
    (first,) = records(performed(tmp_path / "1", *words, "corpus.clips=1"))
    assert [id for id, record in records(performed(tmp_path / "2", *words)).items() if not record.took_s] == [first]
    corpus(tmp_path / "c", b=SPEECH[3])
    assert [id for id, record in records(performed(tmp_path / "3", *words)).items() if record.took_s] == ["b"]


def test_a_delay_is_taken_out_and_the_model_is_frozen(tmp_path):
    words = *corpus(tmp_path / "c", a=SPEECH[0]), QUICK
    prompt, late = (performed(tmp_path / f"{n}", *words, *toy(f"delay={n}")).summary() for n in (0, 403))
    assert late["delay_ms"] == pytest.approx(403 / 16) and late["si_sdr"] == pytest.approx(prompt["si_sdr"], abs=0.2)
    assert prompt["si_sdr"] > 20 and prompt["codec"] != late["codec"]


def test_stereo_is_mixed_down_and_equal_names_are_both_scored(tmp_path):
    left, right = SPEECH[0][:16000], SPEECH[1][:16000]
    clips = {"x__same": np.stack([left, right], 1), "y__same": (left + right) / 2, "=1+1": left}
    done = performed(tmp_path / "run", *corpus(tmp_path / "c", **clips), *toy(), QUICK)
    assert records(done)["x/same"].scores == pytest.approx(records(done)["y/same"].scores, rel=0.01)
    assert "\n'=1+1.wav," in (done.folder / "scores.csv").read_text()


def test_codecs_that_fail_on_different_clips_are_compared_on_the_rest(tmp_path):
    words = *corpus(tmp_path / "c", a=SPEECH[0][:8960] / 8, b=SPEECH[0][:9920], c=SPEECH[0][:11000]), QUICK
    runs = [performed(tmp_path / f"{n}", *words, *toy(f"fails_on={n}")) for n in (8960, 9920)]
    first, second = (run.summary() for run in runs)
    assert (first["failed"], first["valid"]) == (1, False) and "an unlucky length" in first["invalid_reasons"]
    assert first["si_sdr"] > second["si_sdr"] + 5
    shared = [*clip_figures(runs)[0].values()]
    assert shared[0] == shared[1] and shared[0]["shared_si_sdr_scored"] == 1


@pytest.mark.parametrize(("gain", "message"), [(0, "made silence"), (32768, "far outside ±1")])
def test_a_codec_that_gives_silence_or_16_bit_values_gets_no_score(tmp_path, gain, message):
    with pytest.raises(Problem, match=message):
        performed(tmp_path / "run", *corpus(tmp_path / "c", a=SPEECH[0]), *toy(f"gain={gain}"), QUICK)


def test_transposed_latents_are_refused_since_the_bitrate_counts_their_frames(tmp_path):
    with pytest.raises(Problem, match=r"gave zq the shape \(1, 50, 4\)"):
        performed(tmp_path / "run", *corpus(tmp_path / "c", a=SPEECH[0]), *toy("transposed=true"), QUICK)


def test_weights_come_from_a_checkpoint_and_a_pickled_model_is_refused(tmp_path):
    words = *corpus(tmp_path / "c", a=SPEECH[0]), *toy(), QUICK, f"+codec.weights={tmp_path}/saved.pt"
    torch.save({"epoch": 3, "state_dict": Toy(gain=2).state_dict()}, tmp_path / "saved.pt")
    assert performed(tmp_path / "1", *words).summary()["mse"] == pytest.approx(np.mean(SPEECH[0] ** 2), rel=0.05)
    torch.save(Toy(), tmp_path / "saved.pt")
    with pytest.raises(Problem, match=r"model\.state_dict\(\)"):
        performed(tmp_path / "2", *words)


def test_a_parallel_sweep_by_corpus_and_domain_reaches_mlflow(tmp_path):
    corpus(tmp_path / "one", a=SPEECH[0])
    corpus(tmp_path / "two", a=SPEECH[1], b=SPEECH[2])
    words = "task=reconstruct", "corpus=folder", "corpus.path=one,two", "codec=g711", QUICK, "hydra.sweep.dir=sweep"
    assert "SI-SDR" in run(tmp_path, "runner=parallel", *words).stdout
    client, runs = mlflow_runs(tmp_path)
    one, two = (runs[f"corpus.path={name} codec=g711"] for name in ("one", "two"))
    (domain,) = json.loads((tmp_path / "sweep/sweep.json").read_text())["domains"]
    assert domain["si_sdr"] == pytest.approx((one.data.metrics["si_sdr"] + 2 * two.data.metrics["si_sdr"]) / 3)
    assert len(client.list_artifacts(two.info.run_id, "pairs")) == 4 and "asr" not in two.data.params


def test_a_question_goes_through_the_codec_before_it_is_heard(tmp_path):
    words = "task=accuracy", f"data.path={squad_file(tmp_path)}"
    phone = performed(tmp_path / "phone", *words, "codec=g711").summary()
    assert phone["has_answer_f1"] >= 75 and phone["bitrate_bps"] == pytest.approx(64000, rel=0.01)
    mute = performed(tmp_path / "mute", *words, *toy("gain=0")).summary()
    assert (mute["has_answer_f1"], mute["typed_f1"]) == (0, 100)
    with pytest.raises(Problem, match="only an encoder"):
        performed(tmp_path / "encoder", *words, "codec=logmel")


def test_the_main_job_sends_the_coded_audio(tmp_path):
    heard = []

    def handler(requests, context):
        heard.append(b"".join(request.audio_content for request in requests))
        yield from (text(), sound(50))

    (tmp_path / "tone.wav").write_bytes(Audio(0.3 * np.sin(np.arange(4000) * 2.5), 16000).wav())  # 6.4 kHz
    (tmp_path / "m.jsonl").write_text('{"id": "who", "audio_filepath": "tone.wav"}')
    with scripted(handler) as address:
        words = f"target={address}", f"data.path={squad_file(tmp_path)}", f"data.manifest={tmp_path}/m.jsonl"
        figures = performed(tmp_path / "run", *words, "codec=g711", "streams=1", "questions=1").summary()
    assert "mulaw" in figures["codec"] and len(heard[0]) == 8000 and np.frombuffer(heard[0], "<i2").std() < 300


def test_a_speaker_model_that_cannot_be_had_costs_only_its_metric_unless_that_was_asked_for(tmp_path):
    words = *corpus(tmp_path / "c", a=SPEECH[0]), "codec=g711", "task.speaker_model=no/such/folder"
    figures = performed(tmp_path / "default", *words).summary()
    assert (figures["speaker_similarity_skipped"], figures["stoi_scored"]) == (1, 1)
    assert "speaker_similarity" not in figures and "resemblyzer needs no download" in figures["skipped_reasons"]
    with pytest.raises(Problem, match="cannot be fetched"):
        performed(tmp_path / "asked", *words, "task.metrics=speaker_similarity")
