import math
from collections import Counter

import nltk
import pytest
from brute_force import random_grammar

from fastpcfg import FastpcfgError, Grammar, Parser, Terminal, Tree, em

TREES = [Tree.from_string(text) for text in ("(L g (F a u) c)", "(L g (L F) c)", "(L g (F a u) c)")]


@pytest.mark.parametrize("seed", range(8))
def test_relative_frequencies_are_nltks(seed):
    def converted(tree):
        return nltk.Tree(tree.label, [converted(c) if isinstance(c, Tree) else c for c in tree.children])

    source = random_grammar(seed, ["long", "mixed", "empty", "cycles"])
    trees = list(source.sample_trees(30, seed=seed, max_length=10))
    theirs = nltk.induce_pcfg(nltk.Nonterminal("S"), [p for t in trees for p in converted(t).productions()])
    expected = {
        (str(p.lhs()), tuple(Terminal(c) if isinstance(c, str) else str(c) for c in p.rhs())): p.prob()
        for p in theirs.productions()
    }
    assert {rule[:2]: rule.weight for rule in Grammar.from_trees(iter(trees)).rules} == pytest.approx(
        expected
    )
    again = source.reestimated(trees)
    assert [rule[:2] for rule in again.rules] == [rule[:2] for rule in source.rules]
    assert {r[:2]: r.weight for r in again.rules if r[:2] in expected} == pytest.approx(expected)


def test_weights_and_smoothing():
    assert Grammar.from_trees(Counter(TREES)) == Grammar.from_trees(TREES)
    assert Grammar.from_trees(TREES, weights=[1, 0, 2]) == Grammar.from_trees(TREES[:1])
    assert Grammar.from_trees(TREES, pseudo_count=1).weights == pytest.approx([3 / 7, 1, 2 / 7, 2 / 7])
    grammar = Grammar.from_string("L -> 'g' F 'c' [.1] | 'u' [.4] | 'a' [.5]\nF -> 'a' 'u' [1]")
    assert grammar.reestimated(TREES[::2], pseudo_count=1).weights == pytest.approx([0.6, 0.2, 0.2, 1])
    assert grammar.reestimated(TREES[:1], frozen="L -> 'a'").weights.tolist() == [0.5, 0, 0.5, 1]


def test_different_roots_get_one_above_them():
    trees = [Tree.from_string(text) for text in ("(IN:STOP stop)", "(IN:WAKE wake me (SL:TIME at six))")]
    grammar = Grammar.from_trees(trees, weights=[1, 3])
    assert Parser(grammar).parse(trees[1].leaves()).tree.children == (trees[1],)
    assert grammar.reestimated(trees).weights[-2:].tolist() == [0.5, 0.5]
    assert Parser(Grammar.from_trees(trees, start="IN:STOP")).parse(["stop"]).tree == trees[0]


def test_bad_input():
    for call, message in [
        (lambda: Grammar.from_trees([]), "no trees"),
        (lambda: Grammar.from_trees(TREES[0]), "list of trees"),
        (lambda: Grammar.from_trees(["(S a)"]), "tree 0 is a str"),
        (lambda: Grammar.from_trees(TREES, [1]), "3 trees but 1 weights"),
        (lambda: Grammar.from_trees(TREES, pseudo_count=-1), "at least 0"),
        (lambda: Grammar.from_trees(TREES, start="S"), "start symbol S"),
        (lambda: Grammar.from_trees(TREES[:1]).reestimated(TREES), "no rule L -> 'g' L 'c'"),
    ]:
        with pytest.raises(FastpcfgError, match=message):
            call()


def test_em_learns_hidden_symbols_and_classes_from_trees():
    grammar = Grammar.from_string("S -> A+ | B\nA -> [a-c] | 'z'\nB -> [a-c]")
    trees = [Tree.from_string(text) for text in ("(S (A a) (A z) (A b))", "(S (B a))", "(S (B z))")]
    with pytest.raises(FastpcfgError, match=r"em\(trees, grammar\)"):
        grammar.reestimated(trees)
    found = em(trees, grammar, weights=[1, 3, 1])
    assert found.grammar.weights[:5] == pytest.approx([1 / 4, 3 / 4, 2 / 3, 1 / 3, 1])
    assert sorted(found.grammar.weights[5:]) == pytest.approx([1 / 3, 2 / 3])
    assert found.unparsed == [2]


def test_em_on_trees_is_relative_frequency_and_mixes_with_sentences():
    counted = Grammar.from_trees(TREES)
    even = counted.with_weights([1] * len(counted.rules))
    assert em(TREES, even).grammar.weights == pytest.approx(counted.weights)
    parser, words = Parser(counted), TREES[0].leaves()
    assert parser.expected_counts([*TREES, words]).tolist() == pytest.approx([3, 3, 1, 1])


def test_a_long_tree_is_scored_from_left_to_right():
    parser = Parser(Grammar.from_string("S -> A+ [1]\nA -> [a-b] [1]"))
    assert parser.model.tree_logprob(Tree("S", [Tree("A", ["a"])] * 20_000)) == pytest.approx(
        20_000 * math.log(1 / 4)
    )
