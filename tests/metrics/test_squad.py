import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechsquad.metrics.squad import exact_and_f1, squad_figures
from speechsquad.metrics.wer import wer_figures
from speechsquad.records import Outcome


def outcome(id, gold, answer, **more):
    return Outcome(id=id, passage=id, question=more.pop("question", "Who?"), gold=gold, answer=answer, **more)


@pytest.mark.parametrize(
    ("answer", "gold", "scores"),
    [
        ("The  Elm!", ["elm"], (1, 1)),
        ("river Elm", ["Elm", "the wide river"], (0, 2 / 3)),
        ("", ["Elm"], (0, 0)),
        ("", [], (1, 1)),
        ("the", [], (1, 1)),
        ("Elm", [], (0, 0)),
        ("", [".", "Elm"], (0, 0)),
    ],
)
def test_scores(answer, gold, scores):
    assert exact_and_f1(answer, gold) == pytest.approx(scores)


WORDS = st.lists(st.sampled_from(["elm", "river", "1932", "zoë"]), min_size=1, max_size=5)


@given(WORDS, st.lists(WORDS, min_size=1, max_size=3))
def test_f1_is_the_best_harmonic_mean_of_precision_and_recall(said, rights):
    def f1(right):
        common = sum(min(said.count(word), right.count(word)) for word in set(said))
        return common and 2 / (len(said) / common + len(right) / common)

    scores = exact_and_f1(" ".join(said), [" ".join(right) for right in rights])
    assert scores == pytest.approx((float(said in rights), max(map(f1, rights))))


@given(WORDS, WORDS, st.sampled_from([" ", "\n", "\xa0", ", the ", "! An  ", " -- "]))
def test_case_spacing_punctuation_and_articles_change_no_score(said, right, between):
    gold = [" ".join(right)]
    assert exact_and_f1(between + between.join(said).upper(), gold) == exact_and_f1(" ".join(said), gold)


def test_a_failed_question_scores_zero_even_where_the_right_answer_is_empty():
    figures = squad_figures([outcome("a", (), "", error="broke"), outcome("b", (), None), outcome("c", (), "")])
    assert figures["f1"] == figures["no_answer_exact"] == pytest.approx(100 / 3)
    assert "has_answer_f1" not in figures


def test_wer_takes_digits_and_number_words_alike():
    heard = outcome("a", (), "", question="Who won in 1932?", transcript="who one in nineteen thirty two")
    assert wer_figures([heard])["wer"] == 25


def test_a_server_that_sends_no_transcripts_has_no_wer():
    assert "wer" not in wer_figures([outcome("a", (), "", transcript="")])
