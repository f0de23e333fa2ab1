import math
import pickle
from functools import cache

import numpy as np
import pytest
from toy_treebank import odd_trees, toy_trees

import fastpcfg
from fastpcfg.errors import FastpcfgError, ModelError, UnsupportedError
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.forest.coarse import Pruning
from fastpcfg.forest.hypergraph import WORD
from fastpcfg.models.latent.training.network import Examples
from fastpcfg.models.loglinear.decoder import prune
from fastpcfg.models.loglinear.features import EdgeFeatures
from fastpcfg.models.loglinear.model import LogLinearModel
from fastpcfg.models.loglinear.training.pruner import train_pruner
from fastpcfg.models.loglinear.training.spans import lessons
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.training.binarized_treebank import BinarizedTreebank
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.trees.tree import Tree


@cache
def toy_model():
    return fastpcfg.train(toy_trees(300), "loglinear")


def derivations(forest, node):
    """Every list of edges that makes a tree below the node."""
    for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
        rule, left, right = forest.edges[edge]
        for first in [[]] if rule == WORD else derivations(forest, left):
            for second in [[]] if rule == WORD or right < 0 else derivations(forest, right):
                yield [edge, *first, *second]


def test_learns_a_toy_language():
    gold = toy_trees(60, seed=1)
    parses = fastpcfg.Parser(toy_model()).parse_many([tree.leaves() for tree in gold])
    scores = evaluate(gold, [parse.tree for parse in parses])
    assert scores.f1 > 90 and scores.tagging_accuracy > 98


def test_the_distribution_is_that_of_brute_force():
    model, sentence = toy_model(), Sentence(["Bo", "fized", "a", "ktion", "in", "Ka", "with", "the", "otion"])
    forest, _, surface = prune(
        model.coarse.skeleton, model.coarse.lexicon, model.pruner, [sentence], Pruning.of(1.4)
    )
    scores = EdgeFeatures(forest, surface, model.coarse.skeleton, len(model.weights)).scores(model.weights)
    weights = np.exp([scores[edges].sum() for edges in derivations(forest, 0)])
    parses = model.kbest([sentence], 100_000, breadth=1.4)[0]
    assert len({parse.tree for parse in parses}) == len(weights) > 3
    expected = np.sort(weights / weights.sum())[::-1]
    assert np.exp([parse.logprob for parse in parses]) == pytest.approx(expected)
    wanted = sum(math.exp(parse.logprob) for parse in parses if ("NP", 2, 6) in parse.tree.spans())
    assert 0.01 < wanted < 0.99
    assert model.decoder().chart(sentence).marginal("NP", 2, 6) == pytest.approx(wanted, rel=1e-4)


def lesson_and_model(trees):
    flat = FlatTreebank.from_trees(trees)
    treebank, random = BinarizedTreebank.from_flat(flat), np.random.default_rng(0)
    pruner = train_pruner(
        Examples.from_treebank(flat, treebank), treebank.skeleton, np.arange(len(trees)), random
    )
    sentences = [Sentence(tree.leaves()) for tree in trees[:8]]
    return next(lessons(treebank, pruner, sentences, 0)), treebank


def test_the_gradient_agrees_with_finite_differences():
    lesson, treebank = lesson_and_model(toy_trees(40))
    random = np.random.default_rng(0)
    weights = random.normal(0, 0.1, 512).astype(np.float32)
    gradient, spare = np.zeros_like(weights), np.zeros_like(weights)
    lesson.add_gradient(treebank.skeleton, weights, gradient)
    for place in np.argsort(-np.abs(gradient))[:200:20]:
        step = np.float32(1e-3) * (np.arange(512) == place)
        up, down = (lesson.add_gradient(treebank.skeleton, weights + way, spare) for way in (step, -step))
        assert gradient[place] == pytest.approx((up - down) / 2e-3, rel=5e-3, abs=1e-3)


def test_the_target_is_the_gold_tree():
    trees = toy_trees(40)
    lesson, _ = lesson_and_model(trees)
    assert np.isin(lesson.target.round(2), [0, 1]).all()
    rules = lesson.forest.edges[lesson.target > 0.5, 0]
    # One edge for each word, each unary phrase, and each child of another phrase but the first.
    phrases = [node for tree in trees[:8] for node in tree.subtrees() if isinstance(node.children[0], Tree)]
    assert (rules >= 0).sum() == sum(max(len(node.children) - 1, 1) for node in phrases)


def test_a_seed_fixes_the_model_on_any_number_of_threads(tmp_path):
    def saved(**options):
        fastpcfg.train(toy_trees(60), "loglinear", passes=1, **options).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    assert saved(seed=1) == saved(seed=1, threads=2) != saved(seed=2)


def test_a_saved_or_pickled_model_parses_alike(tmp_path):
    parser, sentences = fastpcfg.Parser(toy_model()), [tree.leaves() for tree in toy_trees(10, seed=2)]
    toy_model().save(tmp_path / "model")
    for copy in fastpcfg.load(tmp_path / "model"), pickle.loads(pickle.dumps(parser)):
        assert list(copy.parse_many(sentences)) == list(parser.parse_many(sentences))


def test_a_table_of_the_wrong_size_is_refused():
    archive = toy_model().to_archive()
    archive.arrays["weights"] = archive.arrays["weights"][:-1]
    with pytest.raises(ModelError, match="weights is malformed"):
        LogLinearModel.from_archive(archive)


def test_tags_spans_and_alternatives_are_honoured():
    parser, tokens = fastpcfg.Parser(toy_model()), ["Bo", "fized", "a", "ktion", "in", "Ka"]
    assert ("NP", 2, 6) in parser.parse(tokens, require=[("NP", 2, 6)]).tree.spans()
    assert ("NP", 2, 6) not in parser.parse(tokens, forbid=[(2, 6)]).tree.spans()
    assert parser.parse(["Bo", "ktion"], tags=[None, "V"]).tree.pos()[1] == ("ktion", "V")
    assert parser.parse(["Bo", {"fized": 0.9, "the": 0.1}]).tokens == ["Bo", "fized"]


def test_it_has_no_probabilities_of_sentences():
    with pytest.raises(UnsupportedError, match="latent"):
        fastpcfg.Parser(toy_model()).logprobs([["Bo", "fized"]])


@pytest.mark.parametrize("spans", [True, False])
@pytest.mark.parametrize("count", [1, 30])
def test_any_treebank_gives_a_model_that_always_parses(spans, count):
    parser = fastpcfg.Parser(fastpcfg.train(odd_trees(count), "loglinear", spans=spans, passes=1))
    for tokens in ["x"], ["new", "y", "", "z"]:
        assert parser.parse(tokens).tree.leaves() == tokens


def test_a_private_word_leaves_no_trace():
    def weights(address):
        extra = Tree.from_string(f"(ROOT (S (NP (NAME {address})) (VP (V fized))))")
        return fastpcfg.train([*toy_trees(30), *[extra] * 5], "loglinear", passes=1).to_archive()

    one, other = weights("ann@example.org"), weights("bob@exemplo.net")
    assert one.meta == other.meta
    assert all(np.array_equal(one.arrays[name], other.arrays[name]) for name in one.arrays)


@pytest.mark.parametrize("options", [{"passes": 0}, {"variance": 0.0}, {"variance": math.nan}])
def test_bad_options(options):
    with pytest.raises(FastpcfgError, match="passes must"):
        fastpcfg.train(toy_trees(5), "loglinear", **options)
