import math
import random

import pytest
from brute_force import best_weight

from fastpcfg import Grammar, Parser, Rule, Sentence, Terminal
from fastpcfg.exact import semirings


def few_states(seed, side):
    """With tags, long rules, unary chains and dead ends. Few weights make many ties."""
    rng = random.Random(seed)
    states, words = [f"S{at}" for at in range(1 + seed % 5)], [Terminal("a"), Terminal("b")]
    sides = {(tag, (word,)) for tag in "TU" for word in words} | {("V", ("T",)), ("V", ("U",))}
    for at, state in enumerate(states):
        for _ in range(5):
            rhs = [*rng.choices([*words, *"TUV"], k=rng.choice([1, 1, 1, 2])), rng.choice(states)]
            sides.add((state, tuple(rhs if side == "right" else rhs[::-1])))
        sides.add((state, (rng.choice([*words, "T"]),)))
        if at == 0:
            sides.update((state, (other,)) for other in states[1:3])
    weights = [[1.0], [0.5, 0.25], [0.1, 0.7, 3.0, 1e-200]][seed % 3]
    rules = [Rule(lhs, rhs, rng.choice(weights)) for lhs, rhs in sorted(sides, key=repr)]
    return Grammar(rules, start="S0", weighted=True)


def outcomes(parser, sentences):
    return [(parse.tree, parse.logprob, parse.error) for parse in parser.parse_many(sentences)]


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("seed", range(30))
def test_same_trees_as_a_chart_of_all_spans(monkeypatch, seed, side):
    grammar, rng = few_states(seed, side), random.Random(seed)
    sentences = [rng.choices("ab", k=length) for length in (5, 1, 2, 3, 17, 40)]
    sentences += [["a", "c", "a"], [{"a": 0.5, "b": 0.5}] * 6, Sentence(["a"] * 4, [None, "T", None, None])]
    monkeypatch.setattr(semirings, "LINEAR_FROM", {True: math.inf, False: math.inf})
    expected = outcomes(Parser(grammar), sentences)
    monkeypatch.setattr(semirings, "LINEAR_FROM", {True: 1, False: 1})
    parser = Parser(grammar)
    assert parser.model.engine.viterbi.few_states
    assert outcomes(parser, sentences) == expected
    assert math.exp(expected[0][1]) == pytest.approx(best_weight(grammar, sentences[0]), rel=1e-9, abs=1e-300)


def test_ties_stay_exact_on_a_long_and_unlikely_sentence():
    rules = (
        "S -> 'a' T [3e-200] | 'a' U [7e-100] \n T -> 'a' S [7e-100] \n U -> 'a' S [3e-200] \n S -> 'a' [1]"
    )
    parser = Parser(Grammar.from_string("%weighted\n" + rules))
    labels = {node.label for node in parser.parse(["a"] * 20_001).tree.subtrees()}
    assert labels == {node.label for node in parser.parse(["a"] * 3).tree.subtrees()}


@pytest.mark.parametrize("rules", ["S -> 'a' S | ", "S -> 'a' S | 'a' | T \n T -> S", "S -> 'a' S | A"])
def test_empty_rules_cycles_and_long_chains_are_left_to_the_trellis(rules):
    chain = "\n A -> B \n B -> C \n C -> D \n D -> 'a'"
    parser = Parser(Grammar.from_string(rules + chain))
    assert parser.model.engine.viterbi.few_states is None
    assert parser.parse(["a"] * 30).tree.leaves() == ["a"] * 30
