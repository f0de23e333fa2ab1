from collections import Counter

import numpy as np
import pytest
from ranked_lists import gold_and_lists
from toy_treebank import odd_trees

from fastpcfg.errors import LimitError, ModelError
from fastpcfg.parsing.parse import Parse
from fastpcfg.reranking import Reranker, train_reranker
from fastpcfg.reranking.feature_table import FeatureTable
from fastpcfg.reranking.features import feature_matrix
from fastpcfg.reranking.symbols import RESERVED, Symbols, word_name
from fastpcfg.reranking.tree_features import TEMPLATES
from fastpcfg.trees.heads import ENGLISH
from fastpcfg.trees.tree import Tree


def differences(trees):
    """For each tree, the features by name that it has more or less often than the first."""
    words = {word_name(word) for tree in trees for word in tree.leaves()}
    symbols, table = Symbols(RESERVED + sorted(words), ENGLISH, lambda name: True), FeatureTable()
    matrix = feature_matrix([[Parse([], tree, 0) for tree in trees]], symbols, table, {})
    names = [TEMPLATES[row[0]].format(*[symbols.names[at] for at in row[1:]]) for row in table.rows()]
    counts = np.array([matrix.times(weights) for weights in np.eye(table.size)]).reshape(-1, len(trees))
    return [{name: count for name, count in zip(names, column) if count} for column in counts.T]


def test_each_family_of_features():
    flat, nested = map(
        Tree.from_string,
        [
            "(ROOT (VP (VB Eat) (NP (NP (NNS beans)) (CC and) (NP (NN rice)))"
            " (PP (IN with) (NP (NNS forks))) (. .)))",
            "(ROOT (VP (VB Eat) (NP (NP (NNS beans)) (CC and)"
            " (NP (NP (NN rice)) (PP (IN with) (NP (NNS forks))))) (. .)))",
        ],
    )
    found = differences([flat, nested])[1]
    expected = {
        "rule (NP -> NP PP) under <NP>": 1,
        "siblings in <VP>: <NP> <PP>, side right": -1,
        'dependency in -, side right: "eat" takes - headed by "with"': -1,
        'dependency in -, side right: "rice" takes - headed by "with"': 1,
        'dependency of content words in <NP>, side right: "rice" takes "forks"': 1,
        "coordination in -: lengths differ by at least 2, longer side right, last yes": 1,
        "right branching: a phrase reaches the last word, yes": 2,
        "heaviness: <NP> of at least 5 words, at least 0 from the end, before punctuation yes": 1,
    }
    assert {name: found.get(name) for name in expected} == expected


def test_rules_are_counted_as_a_plain_walk_counts_them():
    def rules(tree):
        nodes = [node for node in tree.subtrees() if isinstance(node.children[0], Tree)]
        return Counter(
            f"rule ({node.label} -> {' '.join(child.label for child in node.children)})" for node in nodes
        )

    trees = [tree for tree in odd_trees(12) if len(tree.leaves()) < 8]
    for tree, found in zip(trees, differences(trees)):
        expected = rules(tree)
        expected.subtract(rules(trees[0]))
        plain = {name: count for name, count in found.items() if name[:6] == "rule (" and name[-1] == ")"}
        assert plain == {name: count for name, count in expected.items() if count}


def test_trees_of_any_shape_are_reranked():
    deep = Tree("X", ["we"])
    for _ in range(50_000):
        deep = Tree("S", [deep])
    trees = [deep, Tree("S"), Tree(1, ["we", Tree("E"), 2, Tree(("a", 1), [Tree("E")])]), Tree("N", ["we"])]
    reranker = train_reranker(*gold_and_lists(20))
    failure = Parse(["we"], error="no parse")
    ranked, *others = reranker.rerank([[Parse(["we"], tree) for tree in trees], [], [failure]])
    assert {parse.tree for parse in ranked} == set(trees) and others == [[], [failure]]
    assert np.exp([parse.logprob for parse in ranked]).sum() == pytest.approx(1)
    with pytest.raises(LimitError, match="1,001 trees"):
        list(reranker.rerank([[Parse(["we"], trees[3])] * 1001]))


def test_trees_with_the_same_brackets_stay_in_the_parsers_order():
    gold, lists = gold_and_lists(20)
    retagged = Tree.from_string(str(gold[0]).replace("(P ", "(Q "))
    for trees in [gold[0], retagged], [retagged, gold[0]]:
        (ranked,) = train_reranker(gold, lists).rerank([[Parse([], tree, 0) for tree in trees]])
        assert [parse.tree for parse in ranked] == trees


def test_a_symbol_out_of_range_is_refused():
    archive = train_reranker(*gold_and_lists(20)).to_archive()
    archive.arrays["rows"][0, 1] = 60_000
    with pytest.raises(ModelError, match="out of range"):
        Reranker.from_archive(archive)
