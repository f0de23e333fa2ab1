import math
from collections import defaultdict

import pytest
from brute_force import all_sentences, all_trees, random_grammar
from toy_treebank import odd_trees, toy_trees

from fastpcfg import Grammar, Parser, Sentence, Tree, train
from fastpcfg.exact.model import GrammarModel
from fastpcfg.models.left_corner.model import apply_transform, undo_transform


def printed(node, labels):
    if not isinstance(node, Tree):
        return [node]
    children = [each for child in node.children for each in printed(child, labels)]
    return children if labels[node.label] is None else [Tree(labels[node.label], children)]


@pytest.mark.parametrize("seed", range(12))
def test_the_sum_over_derivations_that_print_alike(seed):
    grammar = random_grammar(seed, {"long", "mixed", "unary"})
    labels = {symbol: (None, "X", "X", "Y")[at % 4] for at, symbol in enumerate(grammar.symbols)}
    labels[grammar.start] = "X"
    model, totals = GrammarModel(grammar, labels=list(labels.values())), defaultdict(float)
    for tokens in all_sentences(3):
        for weight, tree in all_trees(grammar, tokens):
            totals[printed(tree, labels)[0]] += weight
    for tree, total in list(totals.items())[:50]:
        assert model.tree_logprob(tree) == pytest.approx(math.log(total))
    assert model.tree_logprob(Tree("Z", ["a"])) == -math.inf


def test_hidden_cycles_and_empty_nodes():
    grammar = Grammar.from_string("S -> H E [1]\nH -> H [.5] | 'a' [.25] | 'b' [.25]\nE -> [1]")
    model = GrammarModel(grammar, labels=["S", None, "E"])
    assert model.tree_logprob(Tree("S", ["a", Tree("E", [])])) == pytest.approx(math.log(0.5))
    assert model.tree_logprob(Tree("S", ["a"])) == -math.inf


@pytest.mark.parametrize("kind", ["plain", "markov", "left-corner"])
def test_a_trained_model_derives_its_treebank(kind):
    for trees in toy_trees(100), odd_trees(40):
        model = train(trees, kind)
        totals = model.decoder().logprobs([Sentence(tree.leaves()) for tree in trees[:20]])
        for tree, total, parse in zip(trees, totals, Parser(model).parse_many(map(Tree.leaves, trees))):
            assert -math.inf < model.tree_logprob(tree) <= total + 1e-9
            assert parse.logprob - 1e-9 <= model.tree_logprob(parse.tree) <= total + 1e-9


def test_the_left_corner_transform_is_undone():
    for tree in odd_trees(100):
        assert undo_transform(apply_transform(tree)) == tree
