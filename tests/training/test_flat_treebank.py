import numpy as np
import pytest
from toy_treebank import odd_trees, unflatten

from fastpcfg.errors import TreeError
from fastpcfg.training.counting import distinct, join
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.trees.tree import Tree


@pytest.mark.parametrize("branching", ["left", "right"])
def test_binarizing_is_undone_exactly(branching):
    trees = odd_trees(200)
    binary = FlatTreebank.from_trees(trees).binarized(branching)
    assert binary.arity.max() == 2
    assert unflatten(binary) == trees


@pytest.mark.parametrize("branching", ["left", "right"])
def test_the_arrays_agree_with_the_binary_trees(branching):
    binary = FlatTreebank.from_trees(odd_trees(50)).binarized(branching)
    whole = Tree("all", unflatten(binary, lambda label, added: label))
    assert [span[1:] for span in whole.spans()[1:]] == list(zip(binary.start, binary.end))
    nodes = whole.subtrees()[1:]
    for node, left, right in zip(nodes, binary.left, binary.right):
        subtrees = [child for child in node.children if isinstance(child, Tree)]
        assert [nodes[child] for child in (left, right) if child >= 0] == subtrees


@pytest.mark.parametrize(
    ("branching", "expected"),
    [("right", "(S (A a) (@S (B b) (@S (C c) (D d))))"), ("left", "(S (@S (@S (A a) (B b)) (C c)) (D d))")],
)
def test_branching(branching, expected):
    binary = FlatTreebank.from_trees([Tree.from_string("(S (A a) (B b) (C c) (D d))")]).binarized(branching)
    assert str(unflatten(binary, lambda label, added: "@" * added + label)[0]) == expected


def test_a_very_deep_tree():
    tree = Tree("T", ["a"])
    for _ in range(100_000):
        tree = Tree("S", [tree])
    assert FlatTreebank.from_trees([tree]).size[0] == 100_001


@pytest.mark.parametrize(
    ("trees", "message"),
    [
        (["(S a (B b))"], "without a tag"),
        (["(S (A) (B b))"], "empty node"),
        (["(S (A a))", "(T (A a))"], "one root label"),
        (["(A a)"], "root above"),
    ],
)
def test_trees_that_are_not_ready(trees, message):
    with pytest.raises(TreeError, match=message):
        FlatTreebank.from_trees(map(Tree.from_string, trees))


@pytest.mark.parametrize("largest", [3, 10**9])
def test_distinct_numbers_rows_in_order(largest):
    columns = np.random.default_rng(0).choice([-1, 0, 1, largest], (4, 300))
    numbers, example = distinct(*columns)
    rows = list(map(tuple, columns.T.tolist()))
    assert [rows[at] for at in example] == sorted(set(rows))
    assert [rows[example[number]] for number in numbers] == rows


def test_join():
    assert list(zip(*join(np.array([2, 5, 1]), np.array([1, 2, 2])))) == [(0, 1), (0, 2), (2, 0)]


def test_distinct_with_many_sparse_keys():
    keys = np.random.default_rng(0).integers(0, 1 << 16, 100_000) << 20
    assert np.array_equal(distinct(keys)[0], np.unique(keys, return_inverse=True)[1])
