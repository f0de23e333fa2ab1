import math
from itertools import islice

import numpy as np
import pytest
from brute_force import all_trees
from toy_treebank import odd_trees, toy_trees

import fastpcfg
from fastpcfg.models.loglinear.training.rules import Backbone
from fastpcfg.trees.tree import Tree

LOOPING = [
    Tree.from_string(text)
    for text in ["(ROOT (A (B (T a))))", "(ROOT (B (A (T a) (T b))))", "(ROOT (A (A (B (T b))) (B (T a))))"]
    * 2
]


def test_the_gradient_agrees_with_finite_differences():
    backbone, trees = Backbone.from_trees(toy_trees(30)), list(range(10))
    changes = np.random.default_rng(0).normal(0, 0.5, len(backbone.model.grammar.lhs))
    gradient = backbone.loss(changes, trees)[1]
    assert np.abs(gradient).max() > 0.1
    for rule in np.argsort(-np.abs(gradient))[:24:3]:
        step = 1e-4 * (np.arange(len(changes)) == rule)
        up, down = (backbone.loss(changes + way, trees)[0] for way in (step, -step))
        assert gradient[rule] == pytest.approx((up - down) / 2e-4, rel=1e-4, abs=1e-6)


def test_with_all_weights_zero_the_sum_counts_the_trees():
    """A over B and B over A are both seen, and yet make no cycle."""
    backbone = Backbone.from_trees(LOOPING)
    zero = -np.log(backbone.model.grammar.weights)
    trees = all_trees(backbone.with_changes(zero).grammar, ["a", "b"])
    assert len(trees) > 1
    assert backbone.loss(zero, [1])[0] == pytest.approx(math.log(len(trees)))


def test_training_raises_the_conditional_likelihood():
    trees = [tree for tree in odd_trees(60) if len(tree.leaves()) < 9]
    backbone = Backbone.from_trees(trees)
    model = fastpcfg.train(trees, "loglinear", spans=False, passes=10, variance=10.0)
    changes, everything = np.log(model.grammar.weights / backbone.model.grammar.weights), range(len(trees))
    assert 0 < backbone.loss(changes, everything)[0] < backbone.loss(0 * changes, everything)[0] - 1


def test_it_exports_as_a_weighted_grammar_and_as_a_pcfg(run, tmp_path):
    model = fastpcfg.train(toy_trees(60), "loglinear", spans=False, passes=1)
    model.save(tmp_path / "rules.model")
    run("convert", "rules.model", "-o", "weighted.pcfg")
    run("convert", "rules.model", "--conditional", "-o", "proper.pcfg")
    weighted, proper = (fastpcfg.load(tmp_path / name) for name in ("weighted.pcfg", "proper.pcfg"))
    assert weighted.model.grammar.weighted and not proper.model.grammar.weighted
    tokens = ["the", "tion", "ized", "a", "tion", "in", "the", "tion", "with", "a", "tion"]
    tokens = [model.grammar.terminals[terminal] for terminal in model.word_classes.terminal_ids(tokens)]

    def distribution(parser):
        chart = parser.chart(tokens)
        return sorted(parse.logprob - chart.logprob for parse in islice(chart.kbest(), 5))

    expected = distribution(weighted)
    assert len(expected) > 2
    assert distribution(proper) == pytest.approx(expected)
    trained = fastpcfg.load(tmp_path / "rules.model").parse(
        ["the", "tion", "ized", "a", "tion", "in", "the", "tion", "with", "a", "tion"]
    )
    assert trained.logprob == pytest.approx(
        weighted.parse(tokens).logprob + model.word_classes.spelling_logprob(trained.tokens)
    )
