import itertools
import math
import random

import numpy as np
import pytest
from brute_force import best_weight, total_weight

from fastpcfg import Grammar, Parser, Sentence
from fastpcfg.exact import semirings
from fastpcfg.grammar.hmm import HMM
from fastpcfg.grammar.rules import Rule, Terminal


def linear_grammar(seed, side):
    """Tags, several terminals in a rule, and unary, cyclic and empty rules. Enough states make matrices."""
    rng = random.Random(seed)
    states, words = [f"S{i}" for i in range(rng.choice([2, 3, 9]))], [Terminal("a"), Terminal("b")]
    rules = [Rule(tag, (word,), rng.random()) for tag in "TU" for word in words] + [Rule("V", ("T",), 0.5)]
    for state in states:
        for _ in range(3 * len(states)):
            rhs = rng.choices([*words, "T", "U"], k=rng.choice([0, 1, 1, 1, 1, 2, 3]))
            rhs += rng.choices(states, k=rng.random() < 0.8)
            rules.append(
                Rule(state, tuple(rhs if side == "right" else rhs[::-1]), rng.random() / (3 * len(states)))
            )
    return Grammar(rules, start="S0", weighted=True)


def answers(grammar, tokens):
    parser = Parser(grammar)
    chart = parser.chart(tokens)
    counts = chart.expected_counts()
    spans = list(itertools.combinations_with_replacement(range(len(chart.tokens) + 1), 2))
    return chart, {
        "recognize": parser.recognize(tokens),
        "best": parser.parse(tokens).logprob,
        "total": chart.logprob,
        "kbest": [parse.logprob for parse in itertools.islice(chart.kbest(), 8)],
        "marginals": [chart.marginal(label, *span) for label in chart.labels for span in spans],
        "tags": chart.tag_marginals().ravel().tolist(),
        "first tags": chart.tag_posteriors()[0],
        "counts": [counts.get(rule, 0) for rule in grammar.rules],
        "entropy": chart.entropy(),
    }


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("seed", range(12))
def test_same_answers_as_the_general_chart(monkeypatch, seed, side):
    grammar, rng = linear_grammar(seed, side), random.Random(seed)
    if seed % 4 == 3:  # far outside the range of plain weights
        grammar = grammar.with_weights(
            grammar.weights ** np.random.default_rng(seed).uniform(1, 90, len(grammar.lhs))
        )
    sentences = [rng.choices("ab", k=length) for length in (1, 2, 3, 7)]
    sentences.append(Sentence([{"a": 0.3, "b": 0.6}, "a", "b", "a"]))
    general = [answers(grammar, tokens)[1] for tokens in sentences]
    monkeypatch.setattr(semirings, "LINEAR_FROM", {True: 1, False: 1})
    for tokens, expected in zip(sentences, general):
        chart, found = answers(grammar, tokens)
        assert type(chart).__name__ == "LinearChart"
        for question in expected:
            assert found[question] == pytest.approx(expected[question], rel=1e-7, abs=1e-9), question
    parser, tokens = Parser(grammar), sentences[2]
    assert math.exp(parser.logprobs([tokens])[0]) == pytest.approx(
        total_weight(grammar, tokens), rel=1e-9, abs=1e-300
    )
    parse = parser.parse(tokens)
    assert math.exp(parse.logprob) == pytest.approx(best_weight(grammar, tokens), rel=1e-9, abs=1e-300)
    assert not parse.tree or grammar.logprob(parse.tree) == pytest.approx(parse.logprob)


def random_hmm(states, words, concentration=1.0):
    rng = np.random.default_rng(states)
    shapes = [(states, None), (states, states), (words, states)]
    return HMM(*(rng.dirichlet(np.full(size, concentration), rows) + 1e-290 for size, rows in shapes))


@pytest.mark.parametrize(("states", "concentration"), [(3, 1), (41, 1), (75, 1), (12, 0.003)])
def test_agrees_with_hmmlearn(states, concentration):
    hmmlearn = pytest.importorskip("hmmlearn.hmm")
    hmm = random_hmm(states, 6, concentration)
    peer = hmmlearn.CategoricalHMM(states, n_features=6)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = hmm.start, hmm.transitions, hmm.emissions
    words = np.random.default_rng(0).integers(0, 6, 300)
    parser = Parser(hmm.to_grammar())
    chart, parse = parser.chart(words), parser.parse(words)
    logprob, posteriors = peer.score_samples(words[:, None])
    assert chart.logprob == pytest.approx(logprob, rel=1e-10)
    np.testing.assert_allclose(chart.tag_marginals()[:, :states], posteriors, atol=1e-8)
    assert parse.logprob == pytest.approx(peer.decode(words[:, None])[0], rel=1e-10)


@pytest.mark.parametrize("concentration", [1, 0.02])
def test_expected_counts_make_a_step_of_baum_welch(concentration):
    hmmlearn = pytest.importorskip("hmmlearn.hmm")
    hmm, words = random_hmm(20, 6, concentration), np.random.default_rng(0).integers(0, 6, 700)
    peer = hmmlearn.CategoricalHMM(20, n_features=6, n_iter=1, init_params="")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = hmm.start, hmm.transitions, hmm.emissions
    peer.fit(words[:, None])
    grammar = hmm.to_grammar()
    counts = Parser(grammar).chart(words).expected_counts()
    counted = HMM.from_grammar(grammar.with_weights([counts.get(rule, 0) for rule in grammar.rules]))
    for found, expected in [(counted.transitions, peer.transmat_), (counted.emissions, peer.emissionprob_)]:
        np.testing.assert_allclose(found, expected * found.sum(1, keepdims=True), atol=1e-7)
    np.testing.assert_allclose(counted.start, peer.startprob_, atol=1e-9)


@pytest.mark.parametrize("rules", ["S -> 'a' T S [.5] | [.5]", "S -> S 'a' T [.5] | [.5]"])
def test_100_000_tokens(rules):
    parser, tokens = Parser(Grammar.from_string(f"{rules}\nT -> 'a' [.1] | 'b' [.9]")), ["a"] * 100_000
    expected = 50_000 * math.log(0.05) + math.log(0.5)
    parse, chart = parser.parse(tokens), parser.chart(tokens)
    assert parse.tree.leaves() == tokens
    assert [parse.logprob, chart.logprob] == pytest.approx([expected] * 2, rel=1e-10)
    assert [chart.marginal("T", start, start + 1) for start in (70_000, 70_001)] == pytest.approx([0, 1])
    assert sorted(chart.expected_counts().values()) == pytest.approx([1, 50_000, 50_000])
    assert [found.tree for found in chart.kbest()] == [parse.tree] == [chart.sample(1)[0].tree]
    assert chart.count() == 1


def test_a_faint_path_that_wins_in_the_end_is_not_lost():
    grammar = Grammar.from_string(
        "S -> 'x' A [.5] | 'y' B [.5]\nA -> 'a' A [.5] | 'a' [.5]\nB -> 'a' B [1e-6] | 'a' [.999999]"
    )
    for first, step, last, label in [("x", 0.5, 0.5, "A"), ("y", 1e-6, 0.999999, "B")]:
        chart = Parser(grammar).chart([first] + ["a"] * 6000)
        assert chart.logprob == pytest.approx(math.log(0.5 * last) + 5999 * math.log(step), rel=1e-12)
        assert chart.marginal(label, 3000, 6001) == pytest.approx(1)


def test_samples_follow_the_posterior():
    chart = Parser(random_hmm(3, 4).to_grammar()).chart([0, 1, 2, 3] * 5)
    tags = np.array([[tag for _, tag in parse.tree.pos()] for parse in chart.sample(4000, seed=0)])
    np.testing.assert_allclose((tags[..., None] == range(3)).mean(0), chart.tag_marginals()[:, :3], atol=0.04)


def test_long_failures_are_explained():
    parser = Parser(Grammar.from_string("S -> 'a' 'b' S [.5] | 'a' 'b' [.5]"))
    tokens = ["a", "b"] * 5000
    assert "token 10,001, 'b', where 'a' or the end could" in parser.parse([*tokens, "b", *tokens]).error
    assert "token 1, 'b', where 'a' could" in parser.chart(tokens[1:]).error
    assert "no rule for the word 'c'" in parser.parse([*tokens, "c"]).error
    assert "the limit is 5,000" in parser.parse(tokens, require=[(0, 2)]).error
