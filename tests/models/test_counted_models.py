"""The kinds that are trained by counting: plain, markov and left-corner."""

import math
import pickle
from itertools import islice

import numpy as np
import pytest
from toy_treebank import odd_trees, toy_trees, unflatten

import fastpcfg
from fastpcfg import FastpcfgError, Parser, Tree
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.grammar.equations import least_solution
from fastpcfg.models.kinds import train
from fastpcfg.models.left_corner import training as left_corner
from fastpcfg.models.left_corner.model import undo_transform
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.trees.cleaning import read_treebank

KINDS = ["plain", "markov", "left-corner"]


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return train(toy_trees(500), request.param)


def test_it_is_a_distribution_over_finite_trees(model):
    grammar = model.grammar
    assert np.allclose(np.bincount(grammar.lhs, grammar.weights), 1)
    mass = least_solution(len(grammar.symbols), grammar.lhs, grammar.offsets, grammar.rhs, grammar.weights)
    assert mass[grammar.start_id] == pytest.approx(1)


def test_it_parses_new_sentences(model):
    gold = toy_trees(100, seed=1)
    parses = Parser(model).parse_many(tree.leaves() for tree in gold)
    assert evaluate(gold, [parse.tree for parse in parses]).f1 > 90


@pytest.mark.parametrize("tokens", [[".", ".", "the"], ["", " ", "New York", "😀", "("], ["with"]])
def test_any_tokens_get_a_tree(model, tokens):
    tree = Parser(model).parse(tokens).tree
    assert tree.leaves() == tokens
    assert len(Tree.from_string(str(tree)).leaves()) == len(tokens)
    assert all(isinstance(node.label, str) for node in tree.subtrees())


def test_saving_is_repeatable_and_loses_nothing(model, tmp_path):
    model.save(tmp_path / "a")
    train(toy_trees(500), model.kind, threads=2, seed=5).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    tokens = toy_trees(1, seed=2)[0].leaves()
    loaded = pickle.loads(pickle.dumps(fastpcfg.load(tmp_path / "a")))
    assert loaded.model.kind == model.kind
    before, after = Parser(model).parse(tokens), loaded.parse(tokens)
    assert (before.tree, before.logprob) == (after.tree, after.logprob)


@pytest.mark.parametrize("kind", KINDS)
def test_one_tree_is_enough(kind):
    tree = Tree.from_string("(ROOT (S (NP (D the) (A old) (N cat)) (VP (V sat))))")
    parser = Parser(train([tree], kind))
    assert parser.parse(tree.leaves()).tree == tree
    assert math.isfinite(parser.parse(["the", "big", "dog", "ran"]).logprob)


@pytest.mark.parametrize("kind", KINDS)
def test_labels_stay_as_they_are(kind):
    trees = odd_trees(60)
    labels = {node.label for tree in trees for node in tree.subtrees()}
    parses = Parser(train(trees, kind)).parse_many(tree.leaves()[:8] for tree in trees[:10])
    assert {node.label for parse in parses for node in parse.tree.subtrees()} <= labels


@pytest.mark.parametrize("kind", KINDS)
def test_private_words_stay_out(kind, tmp_path):
    private = [Tree.from_string("(ROOT (S (N jo@example.org) (N 202-555-0100)))")] * 50
    train(toy_trees(50) + private, kind).save(tmp_path / "m")
    assert not any(part in (tmp_path / "m").read_bytes() for part in (b"example", b"555-0100"))


def test_plain_weights_are_nltk_s():
    nltk = pytest.importorskip("nltk")
    trees = toy_trees(200)
    productions = [rule for tree in trees for rule in nltk.Tree.fromstring(str(tree)).productions()]
    induced = nltk.induce_pcfg(nltk.Nonterminal("ROOT"), productions).productions()
    expected = {(str(r.lhs()), tuple(map(str, r.rhs()))): r.prob() for r in induced if r.is_nonlexical()}
    rules = train(trees, "plain").grammar.rules
    assert {(r.lhs, r.rhs): r.weight for r in rules if isinstance(r.rhs[0], str)} == pytest.approx(expected)


def best(trees, words, **options):
    return str(Parser(train(trees, "markov", **options)).parse(words.split()).tree)


def test_vertical_context_decides():
    under_a = "(ROOT (A (K a) (X (L (W w) (W w)) (W w))))"
    under_b = "(ROOT (B (J b) (X (W w) (R (W w) (W w)))))"
    trees = list(map(Tree.from_string, [under_a] * 60 + [under_b] * 40))
    assert (best(trees, "a w w w"), best(trees, "b w w w")) == (under_a, under_b)


def test_long_rules_are_generalized():
    trees = [Tree("ROOT", [Tree("S", [Tree("W", ["w"])] * length)]) for length in (3, 4)]
    assert best(trees, "w " * 9) == "(ROOT (S" + " (W w)" * 9 + "))"


@pytest.mark.parametrize("kind", ["markov", "left-corner"])
def test_a_tiny_budget_leaves_every_symbol_productive(kind):
    grammar = train(toy_trees(300), kind, max_rules=1).grammar
    assert least_solution(
        len(grammar.symbols), grammar.lhs, grammar.offsets, grammar.rhs, grammar.weights
    ).all()


def there_and_back(trees):
    transformed = left_corner.transform(FlatTreebank.from_trees(trees))
    assert transformed.arity.max() == 2
    return list(map(undo_transform, unflatten(transformed, lambda label, added: left_corner.shown(label))))


def test_the_left_corner_transform():
    tree = Tree.from_string("(ROOT (S (NP (D the) (A old) (N cat)) (VP (V sat))))")
    transformed = left_corner.transform(FlatTreebank.from_trees([tree]))
    assert str(unflatten(transformed, lambda label, added: str(label))[0]) == (
        "(ROOT (S (D the) (S/D (A old) (S/NP (N cat) (S/NP (VP (V sat)))))))"
    )
    trees = odd_trees(300)
    assert there_and_back(trees) == trees


@pytest.mark.parametrize("part", ["train", "dev", "test"])
def test_the_left_corner_transform_is_undone_on_masc(data, part):
    trees = read_treebank([data / "masc" / f"{part}.mrg"])
    assert there_and_back(trees) == trees


def test_icelandic(data):
    *training, held_out = sorted((data / "icepahc").glob("*.psd"))
    gold = [tree for tree in read_treebank([held_out]) if len(tree.leaves()) <= 15][:200]
    parses = Parser(train(read_treebank(training), "markov")).parse_many(tree.leaves() for tree in gold)
    assert evaluate(gold, [parse.tree for parse in parses]).f1 > 70


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "neural"}, "choose from"),
        ({"kind": "plain", "vertical": 2}, "no option vertical"),
        ({"kind": "markov", "vertical": 0}, "vertical from 1"),
        ({"kind": "markov", "trees": []}, "no trees"),
        ({"kind": "markov", "trees": ["(S (A a))"]}, "Tree objects"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(FastpcfgError, match=message):
        train(**{"trees": toy_trees(2), **arguments})


@pytest.mark.parametrize("kind", KINDS)
def test_a_tree_has_one_derivation(kind):
    chart = Parser(train(toy_trees(500), kind)).chart(
        ["the", "ration", "sized", "a", "nation", "in", "the", "motion", "with", "Bo"]
    )
    parses = list(islice(chart.kbest(), 2000))
    assert 1 < len({parse.tree for parse in parses}) == min(chart.count(), 2000)
    assert all(isinstance(node.label, str) for node in parses[1].tree.subtrees())


def test_a_left_corner_model_says_nothing_about_spans():
    parser, tokens = Parser(train(toy_trees(50), "left-corner")), ["the", "ration", "sized"]
    assert "markov" in parser.parse(tokens, require=[("NP", 0, 2)]).error
    chart = parser.chart(tokens)
    assert chart.logprob >= parser.parse(tokens).logprob > -math.inf
    for call in (lambda: chart.marginal("NP", 0, 2), chart.mbr, chart.span_posteriors):
        with pytest.raises(FastpcfgError, match="markov"):
            call()
