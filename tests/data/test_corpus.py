import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechsquad.data.corpus import SAMPLE, read_corpus
from speechsquad.data.csvfiles import read_table, table_text
from speechsquad.errors import Problem
from tests.support import composed, shared

FLAC = next(SAMPLE.glob("*.flac")).read_bytes()
TABLE = 'path,label,speaker\nsub/é a.wav,"dog, big",ann\nb.wav,cat,bob\n'


def clips(preset, path, *words, needs=("label", "group"), split=None):
    found = read_corpus(composed(f"corpus={preset}", f"corpus.path='{path}'", *words).corpus, 0, needs, split)
    return sorted((clip.path.name, clip.label, clip.group, clip.fold) for clip in found)


def files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(FLAC)
    return folder


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.replace("\n", "\r\n").replace("sub/", "sub\\").encode(),
        TABLE.replace(",", "\t").replace("dog\t", "dog,").encode("utf-16"),
        ("sep=;\n" + TABLE.replace(",", ";").replace('"dog; big"', "dog, big") + ";;\n").encode(),
        ("\n" + TABLE.replace("path,label,speaker", "Path, Label ,SPEAKER,,").replace("cat", " cat ")).encode(),
        TABLE.replace("é", "e\u0301").rstrip().encode(),
    ],
    ids=range(6),
)
def test_a_table_saved_by_a_spreadsheet_reads_alike(tmp_path, saved):
    (files(tmp_path, "sub/é a.wav", "b.wav") / "labels.csv").write_bytes(saved)
    assert clips("labels", tmp_path) == [("b.wav", "cat", "bob", None), ("é a.wav", "dog, big", "ann", None)]


@pytest.mark.parametrize(
    ("table", "words", "message"),
    [
        ("path,label\ngone.wav,a", "", "line 2: there is no file"),
        ("path,label\nb.wav,a\n./b.wav,b", "", "line 3: ./b.wav is repeated"),
        ("path,label\nb.wav,", "", "line 2: this task needs a label"),
        ("path,label,speaker\nb.wav,a,", "", "needs a group"),
        ("path,label\nb.wav,a,b", "", "more cells than the header"),
        ("path,digit\nb.wav,1", "", "the columns are path, digit, and corpus.label names one"),
        ("path,label\nb.wav,1", "corpus.group=speakr", "corpus.group=speakr: the columns are"),
        ("name,label\nb.wav,1", "", "corpus.file"),
        ('path,label\nb.wav,"a', "", "line 2"),
    ],
)
def test_a_fault_in_a_table_is_named(tmp_path, table, words, message):
    (files(tmp_path, "b.wav") / "labels.csv").write_text(table)
    with pytest.raises(Problem, match=message):
        clips("labels", tmp_path, *words.split())


@pytest.mark.parametrize(
    ("preset", "name", "header", "row", "found"),
    [
        ("esc50", "esc50", "filename,fold,target,category,esc10,src_file,take", "{},2,0,dog,True,77,A", ("dog", "77")),
        (
            "vocalsound",
            "vocalsound",
            "spk_id,wav,labels,WavPath,label,fold",
            "f2,/x/y.wav,/m/1,{},Cough,2",
            ("Cough", "f2"),
        ),
        ("chords", "chord_recognition", "audio_path,label,fold", "{},Minor,2", ("Minor", None)),
        ("gtzan", "gtzan", "audio_path,label,fold", "{},metal,2", ("metal", None)),
        (
            "nsynth",
            "nsynth",
            "instrument,instrument_str,qualities,instrument_family_str,WavPath,fold",
            '9,g_1,"[0, 0]",guitar,{},2',
            ("guitar", "g_1"),
        ),
        ("crema_d", "crema_d_test", "file,emotion,label,fold", "{},disgust,1,2", ("disgust", "1082")),
        (
            "meld",
            "meld",
            "Sr No.,Utterance,Speaker,Emotion,Dialogue_ID,WavPath,fold",
            "1,It\x92s\x85,Jo,joy,4,{},2",
            ("joy", "4"),
        ),
    ],
)
def test_codecbenchs_own_tables(tmp_path, preset, name, header, row, found):
    (files(tmp_path, "wav/1082_A.wav") / "meta").mkdir()
    (tmp_path / f"meta/{name}.csv").write_text(f"{header}\n{row.format('1082_A.wav')}\n")
    assert clips(preset, tmp_path) == clips(preset, tmp_path / f"meta/{name}.csv") == [("1082_A.wav", *found, "2")]


def test_labels_in_file_names(tmp_path):
    files(tmp_path, "Actor_12/03-01-06-01-02-01-12.WAV", "Actor_12/._03-01-06-01-02-01-12.wav", "notes.txt")
    assert clips("ravdess", tmp_path) == [("03-01-06-01-02-01-12.WAV", "06", "12", None)]
    notes = clips("nsynth", shared("data/nsynth/nsynth-test"))
    assert len(notes) == 19 and len({label for _, label, _, _ in notes}) == 10


def test_a_copy_of_a_hub_data_set(tmp_path, own_cache):
    import pyarrow
    from pyarrow import parquet

    (tmp_path / "copy/data").mkdir(parents=True)
    sounds = [
        {"bytes": FLAC + bytes(n), "path": f"../{name}"} for n, name in [(0, "a.flac"), (1, "b.flac"), (0, "a.flac")]
    ]
    table = pyarrow.table({"audio": sounds, "Label": ["Major", "Minor", "Major"]})
    parquet.write_table(table, tmp_path / "copy/data/test-00000-of-00001.parquet")
    assert clips("chords", tmp_path / "copy") == [("a.flac", "Major", None, None), ("b.flac", "Minor", None, None)]
    with pytest.raises(Problem, match="Cannot read train of"):
        clips("chords", tmp_path / "copy", split="train")


def test_librispeechs_splits():
    root = shared("data/librispeech")
    assert len({group for _, _, group, _ in clips("librispeech", root, needs=["text"], split="test-other")}) == 10
    with pytest.raises(Problem, match="no folder for the split 'dev-clean'"):
        clips("librispeech", root, needs=["text"], split="dev-clean")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\x00")))
def test_no_text_is_written_as_a_formula(text):
    _, (cell, number) = csv.reader(io.StringIO(table_text(["a", "b"], [[text, -1.5]]), newline=""))
    assert cell in (text, f"'{text}") and not cell.lstrip().startswith(("=", "+", "-", "@")) and number == "-1.5"


@given(st.text(',;\t"\n a=é', max_size=30))
def test_any_table_is_read_or_refused_by_name(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "fuzzed.csv").write_text(text)
    try:
        assert all(any(row.values()) or "" in row for _, row in read_table(path))
    except Problem as error:
        assert "fuzzed.csv" in str(error)
