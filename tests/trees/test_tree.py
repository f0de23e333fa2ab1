import copy
import pickle
import sys
from random import Random

import numpy as np
import pytest
from random_trees import deep_tree, random_tree

from fastpcfg import Tree
from fastpcfg.trees.tree import CLOSE, LEAF, fold, from_codes


def test_accessors():
    tree = Tree.from_string("(S (NP I) (E) (VP ran (ADV off)))")
    assert tree.leaves() == ["I", "ran", "off"]
    assert tree.pos() == [("I", "NP"), ("ran", "VP"), ("off", "ADV")]
    assert tree.spans() == [("S", 0, 3), ("NP", 0, 1), ("E", 1, 1), ("VP", 1, 3), ("ADV", 2, 3)]
    assert tree.derivation() == [
        ("S", ("NP", "E", "VP")),
        ("NP", ("I",)),
        ("E", ()),
        ("VP", ("ran", "ADV")),
        ("ADV", ("off",)),
    ]


def test_agrees_with_nltk():
    nltk = pytest.importorskip("nltk")
    random = Random(0)
    for _ in range(100):
        tree = random_tree(random, random.choices(["a", "1\\/2", "é", "猫", "😀"], k=random.randint(1, 9)))
        theirs = fold(tree, lambda node, children: nltk.Tree(node.label, children))
        assert str(tree) == theirs.pformat(margin=10**6)
        assert tree.pos() == theirs.pos()
        assert [node.label for node in tree.subtrees()] == [node.label() for node in theirs.subtrees()]
        assert Tree.from_string(theirs.pformat(margin=20)) == tree


def test_awkward_tokens_read_back_as_one_leaf_each():
    tokens = ["(", "a", ")", "", " ", "New York", "a\nb", "\xa0", "\ufeff", "f(x)", "\\", "#", "\ud800", 7]
    tree = Tree("S", tokens)
    assert tree.leaves() == tokens
    assert str(tree) == "(S -LRB- a -RRB- _ _ New_York a_b _ _ f-LRB-x-RRB- \\ # \ud800 7)"
    assert len(Tree.from_string(str(tree)).leaves()) == len(tokens)
    assert Tree.from_string(str(Tree("", ["a"]))).leaves() == ["a"]


def test_equality_and_hashing():
    texts = ["(S a b)", "(S a)", "(S (a) b)", "(T a b)", "(S (a b))"]
    for one in texts:
        for other in texts:
            assert (Tree.from_string(one) == Tree.from_string(other)) == (one == other)
    assert len({Tree.from_string(text) for text in texts * 2}) == len(texts)
    assert Tree("S") != "(S)"


def test_cannot_be_changed():
    tree = Tree("S", ["a"])
    with pytest.raises(AttributeError):
        tree.label = "T"
    with pytest.raises(TypeError):
        tree.__init__("T", [tree])
    with pytest.raises(TypeError, match="sequence"):
        Tree("S", "word")


def test_any_label_survives_pickling():
    tree = Tree(None, [Tree(("NP", 1), [3]), Tree(0)])
    assert pickle.loads(pickle.dumps(tree)) == copy.deepcopy(tree) == tree


def test_depth_is_no_limit():
    tree = deep_tree(100_000)
    twin = pickle.loads(pickle.dumps(tree))
    assert twin == tree == Tree.from_string(str(tree))
    assert hash(twin) == hash(tree)
    assert tree.spans()[0] == ("S", 0, 100_001)


def test_from_codes_hides_nodes_and_leaks_nothing():
    word = "".join(["wo", "rd"])
    references = sys.getrefcount(word)
    codes = np.array([0, 1, 1, LEAF, CLOSE, 2, CLOSE, CLOSE, LEAF, CLOSE], np.int32)
    assert str(from_codes(codes, ["S", None, "E"], (word, "b"))) == "(S word (E) b)"
    with pytest.raises(ValueError):
        from_codes(codes[:-1], ["S", None, "E"], (word, "b"))
    assert sys.getrefcount(word) == references


@pytest.mark.parametrize("seed", range(20))
def test_a_tree_from_codes_is_like_any_other(seed):
    choose = Random(seed).choice
    labels, words = ["S", "", None, 7, "a b", "é("], ["w", "", ")", 3, "x y", "猫", Tree("T", ["t"])]
    codes, tokens = [], []

    def grow(label, depth):
        codes.append(label)
        children = []
        for _ in range(choose([0, 1, 2, 3])):
            if depth and choose([True, True, False]):
                children += grow(choose(range(len(labels))), depth - 1)
            else:
                codes.append(LEAF)
                tokens.append(choose(words[: 6 + seed % 2]))
                children.append(tokens[-1])
        codes.append(CLOSE)
        return children if labels[label] is None else [Tree(labels[label], children)]

    (expected,) = grow(0, 4)
    looks = [str, repr, hash, Tree.leaves, Tree.pos, Tree.spans, pickle.dumps, lambda tree: tree.children]
    looks += [
        lambda tree: tree,
        lambda tree: str(Tree("X", [tree])),
        lambda tree: pickle.loads(pickle.dumps(tree)),
    ]
    for look in looks:
        own_labels, own_tokens = labels.copy(), tokens.copy()
        tree = from_codes(np.array(codes, np.int32).tobytes(), own_labels, own_tokens)
        own_labels.clear()
        own_tokens.clear()
        assert look(tree) == look(expected)
        assert tree.children is tree.children
        assert look(tree) == look(expected)


@pytest.mark.parametrize(
    "codes", [[], [CLOSE], [LEAF], [0, LEAF], [0, CLOSE], [0, LEAF, LEAF, CLOSE], [1, LEAF, CLOSE], [-3]]
)
def test_from_codes_refuses_nonsense(codes):
    with pytest.raises(ValueError):
        from_codes(np.array(codes, np.int32), ["S"], ["a"])
