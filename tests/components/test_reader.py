import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechsquad.components.qa.extractive import ExtractiveReader
from speechsquad.components.qa.extractive.spans import best_span
from speechsquad.components.work import complete
from speechsquad.data.squad import SAMPLE, read_squad
from speechsquad.errors import Problem
from tests.support import PASSAGE

OTHERS = list(dict.fromkeys(question.passage + " " for question in read_squad(SAMPLE)))  # about 160 tokens each


@pytest.fixture(scope="module")
def reader():
    return ExtractiveReader("deepset/tinyroberta-squad2", threads=2)


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=1, max_size=12), st.integers(1, 14))
def test_the_best_span_is_that_of_a_full_search(logits, longest):
    start, end = np.array(logits, np.float32).T
    span = best_span(start, end, longest)
    best = max(start[a] + end[b] for a in range(len(start)) for b in range(a, min(a + longest, len(end))))
    assert span.score == best == start[span.first] + end[span.last] and 0 <= span.last - span.first < longest


@pytest.mark.parametrize(("before", "after"), [(0, 0), (5, 0), (0, 5), (2, 3)])
def test_an_answer_is_found_anywhere_in_a_long_passage(reader, before, after):
    passage = "".join([*OTHERS[:before], PASSAGE + " ", *OTHERS[before : before + after]])
    assert complete(reader.read("Who built the Karsovia Bridge?", passage)).text == "Ada Whitlock"


@pytest.mark.parametrize(
    ("question", "passage"),
    [("What colour is the mayor's car?", PASSAGE), ("Who?", ""), ("", PASSAGE), ("why " * 900, "No.")],
)
def test_it_abstains(reader, question, passage):
    assert complete(reader.read(question, passage)).text == ""


def test_offsets_hold_after_other_scripts_and_special_tokens(reader):
    assert complete(reader.read("Who built the bridge?", "北京 🌉 </s> " + PASSAGE)).text == "Ada Whitlock"


def test_a_distilbert_reader():
    reader = ExtractiveReader("distilbert/distilbert-base-cased-distilled-squad", threads=2)
    assert complete(reader.read("When was the bridge opened?", PASSAGE + " " + OTHERS[0])).text == "1932"


def test_a_model_with_no_trained_head_is_refused(tmp_path, monkeypatch):
    import transformers

    monkeypatch.setenv("SPEECHSQUAD_CACHE", str(tmp_path / "cache"))
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1, "intermediate_size": 8}
    transformers.BertModel(transformers.BertConfig(**sizes)).save_pretrained(tmp_path / "bert")
    with pytest.raises(Problem, match="not trained for question answering"):
        ExtractiveReader(str(tmp_path / "bert"))
