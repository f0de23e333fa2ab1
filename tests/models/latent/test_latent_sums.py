import math

import numpy as np
import pytest
from latent_models import BruteForce, odd_model, tiny_model, toy_model
from toy_treebank import odd_trees

from fastpcfg.forest.coarse import Pruning
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import Tree

SENTENCES = ["b", "a b", "a new b", "b a a b"]
# No states, one vector of them, and two vectors.
ROUNDS = [0, 2, 5]


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("text", SENTENCES)
def test_sentence_and_tree_probabilities_agree_with_brute_force(text, rounds):
    model, tokens = tiny_model(rounds), text.split()
    spelled = math.exp(model.coarse.lexicon.word_classes.spelling_logprob(tokens))
    trees = [(tree, probability * spelled) for tree, probability in BruteForce(model).trees(tokens)]
    total = sum(probability for _, probability in trees)
    assert model.decoder(breadth=math.inf).logprobs([Sentence(tokens)]) == pytest.approx(
        [math.log(total)], abs=1e-4
    )
    for tree, probability in trees:
        assert model.tree_logprob(tree) == pytest.approx(math.log(probability), abs=1e-4)


@pytest.mark.parametrize("rounds", ROUNDS)
def test_edge_posteriors_agree_with_brute_force(rounds):
    model, sentences = tiny_model(rounds), [Sentence(["b", "a", "a", "b"])]
    skeleton = model.skeleton
    weighed = model.decoder(generative=True).weigh(sentences, Pruning.of(math.inf))
    found = {}
    for _, start, end, symbol, edge in zip(*weighed.brackets):
        key = (skeleton.labels[symbol], start, end)
        found[key] = found.get(key, 0) + weighed.posteriors[edge]

    trees, expected = BruteForce(model).trees(sentences[0].tokens), {}
    total = sum(probability for _, probability in trees)
    for tree, probability in trees:
        for node, span in zip(tree.subtrees(), tree.spans()):
            if isinstance(node.children[0], Tree):
                expected[span] = expected.get(span, 0) + probability / total
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("model", [lambda: tiny_model(5), toy_model, odd_model])
def test_each_state_has_a_distribution_over_rules_or_words(model):
    slow = BruteForce(model())
    skeleton = slow.skeleton
    for tag in range(skeleton.tags):
        emitted = sum(slow.emission(terminal, tag) for terminal in range(len(slow.lexicon.word_classes)))
        assert emitted == pytest.approx(1, abs=1e-4)
    for symbol in np.unique(skeleton.parent):
        rules = np.flatnonzero(skeleton.parent == symbol)
        unary = sum(slow.tensors[rule].sum((1, 2)) for rule in rules if skeleton.right[rule] < 0)
        binary = sum(slow.tensors[rule].sum((1, 2)) for rule in rules if skeleton.right[rule] >= 0)
        assert unary + slow.blocks.stays[symbol, : slow.states[symbol]] * binary == pytest.approx(1, abs=1e-4)


def test_every_training_tree_has_a_probability():
    assert all(-math.inf < odd_model().tree_logprob(tree) < 0 for tree in odd_trees(60))


@pytest.mark.parametrize(
    "text", ["(S (X a) (Y b))", "(ROOT (Z a))", "(ROOT (X a) (X a) (X a))", "(ROOT a (X b))", "(ROOT)"]
)
def test_a_tree_outside_the_grammar_has_none(text):
    assert tiny_model().tree_logprob(Tree.from_string(text)) == -math.inf


def test_the_weights_of_alternatives_multiply_the_probability():
    model = tiny_model()
    a, b, either, tagged, x = np.exp(
        model.decoder(breadth=math.inf).logprobs(
            [
                Sentence(["a", "a"]),
                Sentence(["a", "b"]),
                Sentence(["a", {"a": 1e-80, "b": 3e-80}]),
                Sentence(["a", "b"], [{"X": 0.5}, None]),
                Sentence(["a", "b"], ["X", None]),
            ],
        )
    )
    spelled = math.exp(tiny_model().coarse.lexicon.word_classes.spelling_logprob(["a", "b"]))
    assert either * 1e80 * spelled == pytest.approx(a + 3 * b, rel=1e-4)
    assert tagged == pytest.approx(x / 2, rel=1e-4)
    assert x < b


def test_a_long_sentence_does_not_underflow():
    tokens = ("the ation ized " + "the ation in " * 100 + "the ation").split()
    assert -5000 < toy_model().decoder(breadth=1).logprobs([Sentence(tokens)])[0] < -300
