"""The vector kernel on sentences that it fills in tiles, or cannot keep whole, beside the sparse kernel."""

import math
import random

import numpy as np
import pytest
from brute_force import random_grammar
from examples import CATALAN
from one_kernel import parser_on

from fastpcfg import Grammar, Parser, limits
from fastpcfg.errors import LimitError
from fastpcfg.exact.semirings import FINE_SCALE

STEMS = """
S -> L S [0.8] | L [0.2]
L -> 'a' [0.45] | 'b' [0.4] | 'a' F 'b' [0.1] | 'b' F 'a' [0.05]
F -> 'a' F 'b' [0.4] | 'b' F 'a' [0.35] | L S [0.25]
"""


def words(length, seed=0):
    return random.Random(seed).choices("ab", k=length)


def many_rights(mirrored):
    """Few symbols on one side of a rule and many on the other, so that most of a chart can be forgotten."""
    generator, rules = random.Random(1), ["S -> 'a' [0.5] | 'b' [0.4]"]
    for index in range(24):
        for parent, child in ("S", f"X{index}"), (f"X{index}", f"X{(index * 7 + 1) % 24}"):
            pair = f"{child} S" if mirrored else f"S {child}"
            rules.append(f"{parent} -> {pair} [{generator.uniform(0.01, 0.5):.3f}]")
        rules.append(f"X{index} -> '{'ab'[index % 2]}' [{generator.uniform(0.1, 0.9):.3f}]")
    return Grammar.from_string("\n".join(rules), weighted=True)


@pytest.mark.parametrize("seed", range(12))
def test_random_grammars(seed):
    grammar, tokens = random_grammar(seed), words(101 + 11 * seed, seed)
    dense, sparse = parser_on("lanes", grammar), parser_on("cells", grammar)
    found, expected = dense.parse(tokens), sparse.parse(tokens)
    assert (found.tree, found.logprob) == (expected.tree, pytest.approx(expected.logprob, nan_ok=True))
    assert dense.logprobs([tokens]) == pytest.approx(sparse.logprobs([tokens]), nan_ok=True)


def assert_groups_agree(grammar, sentences):
    dense, sparse = parser_on("lanes", grammar), parser_on("cells", grammar)
    assert [parse.tree for parse in dense.parse_many(sentences)] == [
        parse.tree for parse in sparse.parse_many(sentences)
    ]
    totals = dense.logprobs(sentences)
    assert totals == pytest.approx(sparse.logprobs(sentences), rel=1e-12)
    assert totals == [dense.logprobs([tokens])[0] for tokens in sentences]
    np.testing.assert_allclose(dense.expected_counts(sentences), sparse.expected_counts(sentences), rtol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_groups_of_every_shape(seed):
    """Groups of 1 to 35 sentences, whose blocks end at every place in a tile."""
    shapes = "long", "mixed", "unary", "duplicates"
    grammar = random_grammar(seed, shapes) if seed > 1 else many_rights(bool(seed))
    generator = random.Random(seed)
    for count in 1, 3, 8, 35:
        longest = generator.randrange(4, 22)
        assert_groups_agree(grammar, [words(longest - place % 3, place) for place in range(count)])


def test_groups_of_a_treebank_grammar(data):
    """Its outside pass fills each block again."""
    folder = data / "grammars" / "masc"
    sentences = [line.split() for line in (folder / "test40.sents").read_text("utf-8").splitlines()]
    grammar = Grammar.load(folder / "h2v1.rules")
    assert_groups_agree(grammar, [tokens for tokens in sentences if len(tokens) in (13, 14)][::12])


def test_posteriors_of_a_long_sentence():
    grammar, tokens = Grammar.from_string(STEMS), words(260)
    dense, sparse = (parser_on(kernel, grammar).chart(tokens) for kernel in ("lanes", "cells"))
    assert dense.logprob == pytest.approx(sparse.logprob)
    np.testing.assert_allclose(dense.marginals(), sparse.marginals(), atol=1e-9)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_chart_too_large_to_keep(mirrored, monkeypatch):
    tokens = words(150)
    roomy = parser_on("cells", many_rights(mirrored))
    best, total, counts = roomy.parse(tokens), roomy.logprobs([tokens]), roomy.expected_counts([tokens])
    monkeypatch.setattr(limits, "CHART_BYTES", 2 << 20)
    tight = parser_on("lanes", many_rights(mirrored))
    viterbi = tight.model.engine.viterbi
    assert viterbi.scaled_program(None).chart_bytes(len(tokens)) > limits.CHART_BYTES
    found = tight.parse(tokens)
    assert (found.tree, found.logprob) == (best.tree, pytest.approx(best.logprob))
    assert tight.logprobs([tokens]) == pytest.approx(total)
    with pytest.raises(LimitError, match="2 MB"):
        tight.chart(words(1000)).marginals()
    monkeypatch.setattr(limits, "CHART_BYTES", 8 << 20)
    assert parser_on("lanes", many_rights(mirrored)).expected_counts([tokens]) == pytest.approx(counts)


def test_a_short_sentence_whose_bounds_do_not_fit(monkeypatch):
    tokens, grammar = words(120), many_rights(False)
    best = parser_on("cells", grammar).parse(tokens)
    bounds = parser_on("lanes", grammar).model.engine.viterbi.scaled_program(FINE_SCALE)
    monkeypatch.setattr(limits, "CHART_BYTES", bounds.chart_bytes(len(tokens)) - 1)
    assert parser_on("lanes", grammar).parse(tokens).tree == best.tree


@pytest.mark.parametrize("length", [25, 64, 150])
def test_counts_are_catalan_numbers(length):
    chart = parser_on("lanes", Grammar.from_string(CATALAN)).chart(["a"] * length)
    assert chart.count() == math.comb(2 * length - 2, length - 1) // length


@pytest.mark.parametrize("grammar", [Grammar.from_string(STEMS), many_rights(False), many_rights(True)])
def test_large_counts(grammar):
    expected = parser_on("cells", grammar).chart(words(60)).count()
    assert expected > 2**40
    assert (
        parser_on("lanes", grammar).chart(words(60)).count()
        == Parser(grammar).chart(words(60)).count()
        == expected
    )


@pytest.mark.parametrize("seed", range(25))
def test_counts_of_random_grammars(seed):
    grammar, tokens = random_grammar(seed, ("long", "mixed", "unary", "duplicates")), words(40, seed)
    dense, sparse = (parser_on(kernel, grammar).chart(tokens) for kernel in ("lanes", "cells"))
    assert dense.count() == sparse.count()
