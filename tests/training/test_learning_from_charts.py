"""EM and expected counts on all that a chart takes, with priors and frozen rules."""

import math
import random
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from brute_force import all_sentences, all_trees, random_grammar

import fastpcfg
from fastpcfg import Grammar, Lattice, Parser, Sentence, Terminal, Tree, em
from fastpcfg.training.random_grammar import random_grammar as dense_grammar


def steps(tree):
    return [
        (node.label, tuple(c.label if isinstance(c, Tree) else Terminal(c) for c in node.children))
        for node in tree.subtrees()
    ]


def tags_of(tree):
    for child in tree.children:
        yield from (
            tags_of(child) if isinstance(child, Tree) else [tree.label if len(tree.children) == 1 else None]
        )


def paths(lattice, state=0):
    if state == len(lattice):
        return [([], 1.0)]
    return [([a.token, *rest], a.weight * w) for a in lattice[state] for rest, w in paths(lattice, a.end)]


def enumerated(grammar, sentence):
    """Every tree that fits, with its weight."""
    if isinstance(sentence.tokens, Lattice):
        readings = paths(sentence.tokens)
    else:
        options = [token.items() if type(token) is dict else [(token, 1)] for token in sentence.tokens]
        readings = [([w for w, _ in each], math.prod(p for _, p in each)) for each in product(*options)]
    for words, factor in readings:
        for weight, tree in all_trees(grammar, words):
            spans = {*tree.spans(), *(span[1:] for span in tree.spans())}
            for given, tag in zip(sentence.tags or (), tags_of(tree)):
                weight *= 1 if given is None else given.get(tag, 0)
            if weight and spans >= set(sentence.require) and not spans & set(sentence.forbid):
                yield weight * factor, tree


def counts_by_enumeration(grammar, sentences, weights):
    counts, loglikelihood = Counter(), 0
    for sentence, times in zip(sentences, weights):
        trees = list(enumerated(grammar, sentence))
        total = sum(weight for weight, _ in trees)
        loglikelihood += times * math.log(total) if trees else 0
        for weight, tree in trees:
            for step in steps(tree):
                counts[step] += times * weight / total
    return np.array([counts[rule[:2]] for rule in grammar.rules], float), loglikelihood


def corpus_for(grammar, seed):
    rng, trees = random.Random(seed), [t for s in all_sentences(3, 2) for _, t in all_trees(grammar, s)[:2]]
    sentences = [
        Sentence([{"a": 0.3, "b": 0.9}, "a", {"b": 2.0, "c": 1.0}]),
        Sentence([{"a": 0.5, "b": 0.1}]),
        Sentence(Lattice([(0, 1, "a", 0.5), (0, 2, "b", 0.2), (1, 2, "b"), (2, 3, "a"), (1, 3, "a", 3)])),
        Sentence(Lattice([(0, 1, "a", 0.5), (0, 1, "b", 0.2), (1, 2, "b")])),
    ]
    for tree in rng.choices(trees, k=4) if trees else ():
        span = rng.choice([span for span in tree.spans() if span[1] < span[2]])
        tags = [tag and {tag: 0.5} for tag in tags_of(tree)]
        sentences += [
            Sentence(tree.leaves()),
            Sentence(tree.leaves(), tags),
            Sentence(tree.leaves(), require=[span]),
            Sentence([{"a": 1, "b": 0.5}, *tree.leaves()[1:]], forbid=[span]),
        ]
    return sentences, rng.choices([1, 0.25, 3], k=len(sentences))


@pytest.mark.parametrize("seed", range(9))
def test_counts_and_steps_against_enumeration(seed):
    grammar = random_grammar(seed, [[], ["long", "mixed", "unary"], ["mixed", "empty"]][seed % 3])
    sentences, weights = corpus_for(grammar, seed)
    counts, loglikelihood = counts_by_enumeration(grammar, sentences, weights)
    assert Parser(grammar).expected_counts(sentences, weights=weights) == pytest.approx(counts)
    found = em(sentences, grammar, weights=weights, iterations=6, tolerance=0)
    assert found.loglikelihoods[0] == pytest.approx(loglikelihood)
    assert found.loglikelihoods[-1] == pytest.approx(
        counts_by_enumeration(found.grammar, sentences, weights)[1]
    )
    assert all(later > earlier - 1e-9 for earlier, later in pairwise(found.loglikelihoods))


def test_rules_that_vanish_take_their_words_along():
    grammar = Grammar.from_string(
        "S -> 'x' 'y' [.3] | 'a' S [.3] | 'b' T [.2] | T [.2]\nT -> 'c' [.5] | 'z' [.5]"
    )
    sentences = [[{"a": 1, "x": 1}, "b", "c"], Sentence(["b", {"c": 1, "y": 1}], require=[("T", 1, 2)])]
    found = em(sentences, grammar)
    assert found.grammar.weights == pytest.approx([0, 1 / 3, 2 / 3, 0, 1, 0])
    assert found.loglikelihoods[-1] == pytest.approx(math.log(1 / 3 * 4 / 9))


def test_a_batchs_counts_are_the_sum_of_its_charts():
    trees = list(dense_grammar("abc", 2).sample_trees(40, max_length=12))
    sentences = [tree.leaves() for tree in trees] + [["unseen"], []]
    for parser in Parser(Grammar.from_trees(trees)), Parser(fastpcfg.train(trees, "markov")):
        total = sum((Counter(parser.chart(words).expected_counts()) for words in sentences), Counter())
        counts = parser.expected_counts(iter(sentences), threads=2)
        assert counts == pytest.approx([total[rule] for rule in parser.model.grammar.rules])
        assert not parser.expected_counts([]).any()


def test_counts_are_never_partial_in_silence():
    parser = Parser(Grammar.from_string("S -> S S [.5] | 'a' [.5]"))
    with pytest.raises(fastpcfg.errors.LimitError, match="index 1"):
        parser.expected_counts([["a"], ["a"] * 6000])
    with pytest.warns(UserWarning, match="index 0 counts for nothing: 'N'"):
        assert parser.expected_counts([Sentence(["a"], ["N"]), ["a"]]).tolist() == [0, 1]


COIN = Grammar.from_string("S -> 'a' [.2] | 'b' [.3] | 'c' [.5]")
TOSSES = Counter({("a",): 3, ("b",): 1})


def test_a_pseudo_count_for_each_rule():
    for given in np.array([0, 2, 4]), {COIN.rules[1]: 2, "S -> 'c'": 4}:
        assert em(TOSSES, COIN, pseudo_count=given).grammar.weights == pytest.approx([0.3, 0.3, 0.4])


@pytest.mark.parametrize("frozen", [[COIN.rules[2]], COIN.rules[2], [2], "S -> 'c'", np.arange(3) == 2])
def test_frozen_rules_leave_the_rest_to_the_others(frozen):
    assert em(TOSSES, COIN, frozen=frozen, restarts=1).grammar.weights.tolist() == [0.375, 0.125, 0.5]


def test_the_likelihood_never_falls_with_frozen_rules():
    grammar, seen = dense_grammar("ab", 2, 2), []
    found = em(
        all_sentences(4), grammar, frozen=range(0, 40, 3), restarts=1, iterations=8, report=seen.append
    )
    assert (found.grammar.weights[::3] == grammar.weights[::3]).all() and found.grammar.first_improper() < 0
    assert all(b.loglikelihood > a.loglikelihood - 1e-9 for a, b in pairwise(seen) if b.number)


def test_variational_bayes_by_hand():
    """Of a whole number n, digamma is 1 + 1/2 + ... + 1/(n - 1), less Euler's constant."""
    seen = []
    found = em(TOSSES, COIN, pseudo_count=1, variational=True, report=seen.append)
    harmonic = np.array([1 + 1 / 2 + 1 / 3, 1, 0])
    assert found.grammar.weights == pytest.approx(np.exp(harmonic - 2.45)) and found.grammar.weighted
    # Nothing is hidden, so the bound is the evidence: that of drawing a, a, a, b from Polya's urn.
    assert seen[0].bound is None and seen[-1].bound == pytest.approx(math.log(1 / 3 * 2 / 4 * 3 / 5 * 1 / 6))
    found = em(TOSSES, COIN, pseudo_count=1, variational=True, frozen=[2])
    assert found.grammar.weights == pytest.approx([*np.exp(harmonic[:2] - 137 / 60) / 2, 0.5])


def test_variational_bayes_with_a_hidden_choice_by_hand():
    """Each reading is expected half a time, and digamma(1/2) is digamma(1) - 2 log 2."""
    grammar = Grammar.from_string("S -> A [.5] | B [.5]\nA -> 'x' [1]\nB -> 'x' [1]")
    found = em([["x"]], grammar, variational=True, iterations=1)
    assert found.grammar.weights == pytest.approx([0.25, 0.25, 1, 1])


@pytest.mark.parametrize("prior", [0.001, 0.3, 2])
def test_the_variational_bound_never_falls(prior, tmp_path):
    seen, options = [], {"pseudo_count": prior, "variational": True, "iterations": 12, "frozen": [5]}
    found = em(all_sentences(4), dense_grammar("ab", 3), report=seen.append, **options)
    assert all(b.bound > a.bound - 1e-7 for a, b in pairwise(seen[1:])) and not found.unparsed
    found.grammar.save(tmp_path / "sparse.pcfg")
    assert Grammar.load(tmp_path / "sparse.pcfg") == found.grammar


def test_a_checkpoint_knows_the_tags_and_the_prior(tmp_path):
    grammar = dense_grammar("ab", 1)
    for tag, variational in product(["T0", "T1"], [False, True, True]):
        run = [Sentence(["a", "b"], [tag, None], require=[("N0", 0, 2)])], grammar
        options = {"variational": variational, "pseudo_count": 1, "iterations": 2, "restarts": 1}
        assert em(*run, **options, checkpoint=tmp_path / "state") == em(*run, **options)


def placed_steps(tree, start=0):
    """Each node's rule, start and end."""
    yield steps(tree)[0], start, start + len(tree.leaves())
    for child in tree.children:
        if isinstance(child, Tree):
            yield from placed_steps(child, start)
        start += len(child.leaves()) if isinstance(child, Tree) else 1


@pytest.mark.parametrize("seed", range(6))
def test_posteriors_of_rules_and_words_against_enumeration(seed):
    grammar = random_grammar(seed, [[], ["long", "mixed", "unary"], ["long", "mixed", "empty"]][seed % 3])
    parser, rng = Parser(grammar), random.Random(seed)
    for sentence in corpus_for(grammar, seed)[0][:8]:
        if isinstance(sentence.tokens, Lattice):
            continue
        trees, chart = list(enumerated(grammar, sentence)), parser.chart(sentence)
        total, size = sum(weight for weight, _ in trees), len(sentence.tokens)
        tables = {rule[:2]: np.zeros((size + 1, size + 1)) for rule in grammar.rules}
        words = [Counter() for _ in range(size)]
        for weight, tree in trees:
            for step, start, end in placed_steps(tree):
                tables[step][start, end] += weight / total
            for posteriors, word in zip(words, tree.leaves()):
                posteriors[word] += weight / total
        assert chart.word_posteriors() == [pytest.approx(dict(each)) for each in words]
        for rules in [rng.choice(grammar.rules)], rng.sample(grammar.rules, 3), grammar.rules:
            assert chart.rule_marginals(rules) == pytest.approx(sum(tables[rule[:2]] for rule in rules))


def test_rule_marginals_add_up_to_counts_on_cycles_and_chains():
    cyclic = [(random_grammar(seed, ["cycles", "empty", "mixed"]), list("aba")) for seed in range(4)]
    linear = Grammar.from_string("S -> 'a' S [.5] | 'a' T [.3] | 'a' [.2]\nT -> 'a' S [.6] | 'a' [.4]")
    for grammar, words in [*cyclic, (linear, ["a"] * 40)]:
        parser = Parser(grammar)
        sums = [parser.chart(words).rule_marginals(rule).sum() for rule in grammar.rules]
        assert sums == pytest.approx(parser.expected_counts([words]))


def test_word_posteriors_in_a_lattice():
    parser = Parser(Grammar.from_string("S -> 'ice' 'cream' [.6] | 'I' 'scream' [.1] | 'icecream' [.3]"))
    arcs = [(0, 1, "I"), (0, 2, "ice", 0.5), (1, 3, "scream"), (2, 3, "cream"), (0, 3, "icecream", 2)]
    expected = [{"I": 0.1, "ice": 0.3, "icecream": 0.6}, {"scream": 0.1}, {"cream": 0.3}]
    assert parser.chart(Lattice(arcs)).word_posteriors() == list(map(pytest.approx, expected))
