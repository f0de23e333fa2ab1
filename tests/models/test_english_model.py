import re

import numpy as np
import pytest

import fastpcfg
from fastpcfg.models.kinds import ENGLISH_MODEL
from fastpcfg.parsing.model_file import read_archive


@pytest.fixture(scope="module")
def parser():
    return fastpcfg.load()


def strings(value):
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def test_it_holds_no_address_or_telephone_number():
    words = set(strings(read_archive(ENGLISH_MODEL).meta))
    assert {"the", "telephone"} <= words
    # The name of a word class has a zero for each digit.
    assert [word for word in words if re.search(r"\w@\w|\d{3}\D{0,5}(?!0000)\d{4}|www\.", word)] == []


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_a_sentence_in_any_case(parser, case):
    (parse,) = parser.parse_text(case("The president didn’t visit the new school."))
    assert {("S", 0, 9), ("NP", 0, 2), ("VP", 4, 8), ("NP", 5, 8)} <= set(parse.tree.spans())


def test_brackets_and_quotes_given_as_tokens(parser):
    tokens = ["He", "said", "“", "no", "”", "(", "twice", ")", "."]
    tags = dict(parser.parse(tokens).tree.pos())
    assert (tags["("], tags[")"]) == ("-LRB-", "-RRB-")
    assert (tags["“"], tags["”"]) == ("``", "''")


def test_it_keeps_penns_conventions(parser):
    text = "The World Health Organization (WHO) issued a warning in 2005; nobody “cared”."
    (parse,) = parser.parse_text(text)
    tags = [tag for _, tag in parse.tree.pos()]
    assert ("NP", 0, 7) in parse.tree.spans()
    assert [tags[at] for at in (11, 12, 14, 16)] == ["CD", ":", "``", "''"]


def test_without_the_encoder_it_is_its_latent_model(parser):
    words = ["Dogs", "chase", "cats", "in", "parks", "."]
    fast, base = fastpcfg.load(k=1), fastpcfg.Parser(parser.model.base)
    assert fast.parse(words) == base.parse(words) != parser.parse(words) == fastpcfg.load(k=5).parse(words)
    assert parser.logprobs([words]) == base.logprobs([words])


def test_crossing_spans_share_their_probability():
    words = [
        "I",
        "intend",
        "to",
        "discuss",
        "it",
        "in",
        "more",
        "depth",
        "later",
        ",",
        "so",
        "stay",
        "tuned",
        ".",
    ]
    chart = fastpcfg.load(k=1).chart(words)
    spans, drawn = chart.span_posteriors(), chart.sample(1000, seed=0)
    likely = list(zip(*np.nonzero(spans > 0.01)))
    assert max(spans[a, b] + spans[c, d] for a, b in likely for c, d in likely if a < c < b < d) <= 1 + 1e-9
    for span in likely:
        share = np.mean([span in {each[1:] for each in parse.tree.spans()} for parse in drawn])
        assert spans[span] == pytest.approx(share, abs=0.06)


def test_a_sentence_in_pieces_has_their_summed_score():
    words = ["I", "saw", "the", "man", "with", "the", "telescope", "in", "the", "park", ",", "and"] * 75
    parse, halves = fastpcfg.load().parse(words), fastpcfg.load().parse_many([words[:455], words[455:]])
    assert parse.in_pieces and parse.tree.leaves() == words
    assert parse.logprob < -1 and parse.logprob == pytest.approx(sum(half.logprob for half in halves))
