"""Charts under required, forbidden and bracketed spans, and the spans of nodes with empty children."""

import math
import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from brute_force import all_trees, best_weight, random_grammar

import fastpcfg
from fastpcfg import Grammar, Lattice, Parser, Sentence, Terminal, Tree, limits
from fastpcfg.errors import LimitError


def fits(tree, sentence):
    spans = set(tree.spans())
    found = spans | {span[1:] for span in spans}
    crossing = any(
        a < start < b < end or start < a < end < b for _, a, b in spans for start, end in sentence.brackets
    )
    return found >= set(sentence.require) and not found & set(sentence.forbid) and not crossing


def rules_of(tree):
    for node in tree.subtrees():
        yield node.label, tuple(c.label if isinstance(c, Tree) else Terminal(c) for c in node.children)


@pytest.mark.parametrize("seed", range(40))
def test_random_constraints_against_enumeration(seed):
    shapes = [["long", "mixed", "unary"], ["long", "empty"], ["cycles"], ["long", "cycles", "empty"]][
        seed % 4
    ]
    rng, grammar = random.Random(seed), random_grammar(seed, shapes)
    tokens, parser = rng.choices("ab", k=3), Parser(grammar)
    trees = all_trees(grammar, tokens, best_weight(grammar, tokens) * 1e-4)
    pool = sorted({span for _, tree in trees[:20] for span in tree.spans() if span[1] < span[2]})
    # What the enumeration leaves out of an endless list.
    missing = math.exp(parser.chart(tokens).logprob) - sum(weight for weight, _ in trees) + 1e-12
    for _ in range(5 if pool else 0):
        require = [span[rng.random() < 0.3 :] for span in rng.choices(pool, k=rng.randint(0, 2))]
        forbid = [s[s[2] - s[1] > 1 and rng.random() < 0.3 :] for s in rng.choices(pool, k=rng.randint(0, 1))]
        sentence = Sentence(tokens, None, require, forbid, rng.choice([[], [(0, 2)], [(1, 3)]]))
        chart, fitting = parser.chart(sentence), [pair for pair in trees if fits(pair[1], sentence)]
        total = sum(weight for weight, _ in fitting)
        assert total - 1e-12 <= math.exp(chart.logprob) <= total + missing
        assert [math.exp(parse.logprob) for parse in islice(chart.kbest(), min(len(fitting), 5))] == (
            pytest.approx([weight for weight, _ in fitting[:5]])
        )
        if missing < 1e-10 and fitting:
            spans, counts = np.zeros((4, 4)), Counter()
            for weight, tree in fitting:
                for start, end in {span[1:] for span in tree.spans() if span[1] < span[2]}:
                    spans[start, end] += weight / total
                for rule in rules_of(tree):
                    counts[rule] += weight / total
            assert chart.span_posteriors() == pytest.approx(spans, abs=1e-5)
            assert {rule[:2]: n for rule, n in chart.expected_counts().items()} == pytest.approx(
                counts, abs=1e-5
            )
            assert chart.count() >= len(fitting)


def test_constraints_split_the_sum_over_a_unary_cycle():
    parser = Parser(
        Grammar.from_string("S -> A [.3] | S S [.3] | 'a' [.4]\nA -> S [.5] | A A [.2] | 'a' [.3]")
    )
    tokens, span = ["a"] * 4, ("A", 1, 3)
    charts = parser.chart(tokens, require=[span]), parser.chart(tokens, forbid=[span])
    assert np.logaddexp(*(chart.logprob for chart in charts)) == pytest.approx(parser.chart(tokens).logprob)
    assert charts[0].marginal(*span) > 1 and charts[1].marginal(*span) == 0


def test_a_node_over_its_only_child_with_words_counts_once():
    grammar = "S -> 'x' X [.5] | Y 'b' [.5]\nX -> E Z E [1]\nE -> [1]\nZ -> 'a' 'b' [1]\nY -> 'x' 'a' [1]"
    chart = Parser(Grammar.from_string(grammar)).chart(["x", "a", "b"])
    assert chart.span_posteriors()[1, 3] == pytest.approx(0.5)
    assert str(chart.mbr(0.6, labelled=False)) == "(S x a b)"


def test_brackets_with_a_long_rule_on_a_unary_cycle():
    grammar = Grammar.from_string("S -> B B [.4] | 'a' [.6]\nB -> E E B [.2] | S [.8]\nE -> [.9] | 'a' [.1]")
    tokens, parser = ["a"] * 3, Parser(grammar)
    sentence = Sentence(tokens, brackets=[(0, 2)])
    trees = all_trees(grammar, tokens, 1e-9)
    total = sum(weight for weight, tree in trees if fits(tree, sentence))
    assert math.exp(parser.chart(sentence).logprob) == pytest.approx(total, rel=1e-3)
    counts = parser.chart(sentence).expected_counts()
    learned = fastpcfg.em([sentence], grammar, iterations=1).grammar
    loop, exit = (counts[rule] for rule in grammar.rules[2:4])
    assert learned.weights[2] == pytest.approx(loop / (loop + exit))


def test_brackets_ignore_an_unreachable_cycle():
    parser = Parser(Grammar.from_string("S -> S S | 'a'\nB -> E E B | 'a'\nE ->"))
    assert parser.chart(Sentence(["a"] * 4, brackets=[(0, 2)])).count() == 2


def test_paths_that_spell_the_same_words_are_one_sentence():
    parser = Parser(Grammar.from_string("S -> S S [.3] | 'a' [.7]"))
    doubled = Lattice(arc for at in range(30) for arc in [(at, at + 1, "a", 0.5), (at, at + 1, "a", 0.25)])
    parses = list(islice(parser.chart(doubled).kbest(), 5))
    assert len({parse.tree for parse in parses}) == 5
    assert [parse.logprob for parse in parses] == pytest.approx([parser.parse(doubled).logprob] * 5)
    forked = parser.chart(Lattice([(0, 1, "a"), (0, 2, "a", 0.5), (1, 3, "a"), (2, 3, "a"), (0, 3, "a")]))
    assert [str(parse.tree) for parse in forked.kbest()] == ["(S a)", "(S (S a) (S a))"]
    assert forked.count() == 2


def test_a_chart_past_the_memory_limit_is_not_impossible(monkeypatch):
    monkeypatch.setattr(limits, "CHART_BYTES", 1 << 16)
    parser = Parser(Grammar.from_string("S -> S S [.3] | 'a' [.7]"))
    chart = parser.chart(["a"] * 300)
    assert "limit" in chart.error and math.isnan(chart.logprob)
    assert math.isnan(parser.parse(["a"] * 300).logprob)
    for call in chart.count, chart.marginals, chart.entropy, lambda: next(chart.kbest()):
        with pytest.raises(LimitError):
            call()
