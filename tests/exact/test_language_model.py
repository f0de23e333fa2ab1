import math
from itertools import pairwise

import numpy as np
import pytest
from brute_force import all_sentences, random_grammar, total_weight
from examples import CATALAN, FAINT, KITCHEN, KITCHEN_SENTENCE
from latent_models import BruteForce, tiny_model
from toy_treebank import toy_trees

from fastpcfg import FastpcfgError, Grammar, Parser, Sentence, train
from fastpcfg.errors import DivergenceError, GrammarError, LimitError, UnsupportedError
from fastpcfg.exact import cells
from fastpcfg.grammar.equations import least_solution
from fastpcfg.grammar.rules import Rule, Terminal

INF = math.inf


def model_of(text):
    return Parser(Grammar.from_string(text)).language_model


def weight_with_prefix(grammar, prefix):
    """The total weight of the grammar's intersection with an automaton for the prefix and then anything."""
    last = len(prefix)
    spans = [(start, end) for start in range(last + 1) for end in range(start, last + 1)]

    def paths(items, start, end):
        if not items:
            yield from [()] * (start == end)
        elif not isinstance(items[0], Terminal):
            for middle in range(start, end + 1):
                yield from (((items[0], start, middle), *rest) for rest in paths(items[1:], middle, end))
        elif start == last or (start < end and items[0].word == prefix[start]):
            yield from ((items[0], *rest) for rest in paths(items[1:], min(start + 1, last), end))

    rules = [
        Rule((rule.lhs, *span), rhs, rule.weight)
        for rule in grammar.rules
        for span in spans
        for rhs in paths(rule.rhs, *span)
    ]
    if not rules:
        return 0.0
    both = Grammar(rules, (grammar.start, 0, last), weighted=True)
    return least_solution(len(both.symbols), both.lhs, both.offsets, both.rhs, both.weights)[both.start_id]


def test_left_recursion():
    model = model_of("S -> S 'a' [.4] | 'a' [.6]")
    assert np.exp(model.prefix_logprobs(["a"] * 3)) == pytest.approx([1, 0.4, 0.16, 0.096])
    assert model.surprisal(["a"] * 3) == pytest.approx([0, 1.322, 1.322, 0.737], abs=1e-3)
    assert model.next_words(["a"]) == pytest.approx({None: 0.6, "a": 0.4})
    assert model.perplexity([["a"], ["a", "a"]]) == pytest.approx((0.6 * 0.24) ** (-1 / 5))


@pytest.mark.parametrize("seed", range(60))
def test_random_grammars_against_an_intersection(seed):
    grammar = random_grammar(seed).normalized()
    grammar = grammar.with_weights(grammar.weights * (1, 0.7)[seed % 2])
    total = weight_with_prefix(grammar, [])
    if not total:
        with pytest.raises(GrammarError, match="no sentences"):
            Parser(grammar).surprisal(["a"])
        return
    model = Parser(grammar).language_model
    model._engine.sums.dense = seed % 3 > 0
    assert model.log_partition == pytest.approx(math.log(total), abs=1e-7)
    for tokens in list(all_sentences(3, 0))[:: 1 + seed % 3]:
        found = np.exp(model.prefix_logprobs(tokens)) * total
        assert found[-1] == pytest.approx(total_weight(grammar, tokens), rel=1e-6)
        if tokens:
            assert found[-2] == pytest.approx(weight_with_prefix(grammar, tokens), rel=1e-6)
        if not tokens or found[-2]:
            assert sum(model.next_words(tokens).values()) == pytest.approx(1)


def test_next_words_agree_with_surprisal():
    model, tokens = model_of(KITCHEN), KITCHEN_SENTENCE
    expected = [model.next_words(tokens[:at])[word] for at, word in enumerate([*tokens, None])]
    assert model.surprisal(tokens) == pytest.approx(-np.log2(expected))
    assert math.prod(expected) == pytest.approx(0.00432)
    assert list(model.next_words()) == ["cooks", "rice", "pans"]


@pytest.mark.parametrize("rest", [["y"], ["b", "y"], ["y", "y"]])
def test_a_faint_analysis_is_not_lost(rest):
    model = model_of(FAINT)
    found = model.prefix_logprobs(["a"] * 100 + rest)
    assert -2700 < found[100] < -2500
    if rest[0] == "y":
        assert found[100] == pytest.approx(-2620.212964, abs=1e-5)
    assert (found[-1] == -INF) == (rest == ["y", "y"])


def test_a_long_sentence_needs_no_sparse_chart(monkeypatch):
    model, tokens = model_of("S -> S S [.01] | 'a' [.99]"), ["a"] * 300
    monkeypatch.setattr(cells, "forest", None)
    trees = math.comb(598, 299) // 300
    assert model.prefix_logprobs(tokens)[-1] == pytest.approx(
        math.log(trees) + 299 * math.log(0.01) + 300 * math.log(0.99)
    )


def test_left_recursion_that_is_nearly_certain():
    model = model_of("S -> T 'a' [0.9999999999] | 'a' [1e-10]\nT -> S 'b' [1]")
    assert model.surprisal(["a"])[0] == pytest.approx(0, abs=1e-9)


def test_weighted_and_non_tight_grammars_are_renormalized():
    tight = model_of("S -> S S [.1] | 'a' [.9]").surprisal(["a"] * 4)
    assert model_of("S -> S S [.9] | 'a' [.1]").surprisal(["a"] * 4) == pytest.approx(tight)
    assert model_of("%weighted\nS -> 'a' [2] | 'b' [6]").next_words() == pytest.approx({"b": 0.75, "a": 0.25})
    with pytest.raises(DivergenceError, match="diverges"):
        model_of("S -> S S | 'a'")


def test_impossible_words():
    model = model_of(KITCHEN)
    assert model.surprisal(["cooks", "rice", "fry"]) == [1, INF, INF, INF]
    assert model.surprisal(["cooks", "tofu", "fry"]) == [1, INF, INF, INF]
    assert model.surprisal(["tofu"]) == [INF, INF]
    assert model.surprisal(["cooks"]) == [1, INF]
    assert model.surprisal([]) == [INF]
    assert model.perplexity([["cooks"]]) == INF
    with pytest.raises(FastpcfgError, match="'tofu' as word 2"):
        model.next_words(["cooks", "tofu"])


def test_bad_input():
    model = model_of(CATALAN)
    with pytest.raises(FastpcfgError, match="not a string"):
        model.surprisal("a a")
    with pytest.raises(UnsupportedError, match="plain tokens"):
        model.surprisal(Sentence(["a", "a"], brackets=[(0, 2)]))
    with pytest.raises(LimitError):
        model.surprisal(["a"] * 100_000)
    with pytest.warns(UserWarning, match="index 1 .* the limit"):
        assert math.isnan(model.perplexity([["a"], ["a"] * 100_000, ["a"]]))
    with pytest.raises(FastpcfgError, match="at least one"):
        model.perplexity([])


@pytest.mark.parametrize("rule", ["S 'a'", "'a' S"])
def test_regular_grammars_take_any_length(rule):
    bits = model_of(f"S -> {rule} [.75] | 'a' [.25]").surprisal(["a"] * 100_000)
    np.testing.assert_allclose(bits, [0, *[-math.log2(0.75)] * 99_999, 2], atol=1e-6)


@pytest.mark.parametrize("kind", ["plain", "markov", "left-corner"])
def test_trained_models(kind):
    trees = toy_trees(200)
    parser = Parser(train(trees, kind))
    model, tagged = parser.language_model, next(tree.pos() for tree in trees if "(N " in str(tree))
    tokens = ["zyzzation" if tag == "N" else word for word, tag in tagged]
    assert "zyzzation" in tokens and parser.chart(tokens).logprob > -INF
    assert model.unknown_words(tokens) == [word == "zyzzation" for word in tokens]
    assert model.prefix_logprobs(tokens)[-1] + model.log_partition == pytest.approx(
        parser.chart(tokens).logprob
    )
    assert sum(model.next_words(tokens[:2]).values()) == pytest.approx(1)


def test_a_latent_model_against_brute_force():
    model = Parser(tiny_model()).language_model
    assert model.log_partition == pytest.approx(0, abs=1e-4)
    for tokens in ["b"], ["a", "b"], ["a", "a", "b", "new"]:
        found = model.prefix_logprobs(tokens)
        total = sum(weight for _, weight in BruteForce(tiny_model()).trees(tokens))
        spelled = tiny_model().coarse.lexicon.word_classes.spelling_logprob(tokens)
        assert found[-1] + model.log_partition == pytest.approx(math.log(total) + spelled, abs=1e-5)
        following = model.next_words(tokens)
        assert sum(following.values()) == pytest.approx(1, abs=1e-5)
        assert following["a"] == pytest.approx(2 ** -model.surprisal([*tokens, "a"])[-2])


def test_reference_grammar(data):
    folder = data / "grammars" / "masc"
    model = Parser(Grammar.load(folder / "h2v2.rules")).language_model
    lines = zip(
        *(
            (folder / name).read_text("utf-8").splitlines()[::100]
            for name in ("test40.sents", "h2v2.expected")
        )
    )
    for sentence, expected in lines:
        found = model.prefix_logprobs(sentence.split())
        assert found[-1] == pytest.approx(float(expected.split()[1]), rel=1e-6)
        assert all(longer < shorter for shorter, longer in pairwise(found))
    assert sum(model.next_words(sentence.split()[:5]).values()) == pytest.approx(1)
