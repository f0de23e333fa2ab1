import itertools
import random

import pytest

from fastpcfg.errors import TreeError
from fastpcfg.trees.pattern.syntax import PatternError
from fastpcfg.trees.search import search
from fastpcfg.trees.tree import Tree

SENTENCE = Tree.from_string(
    "(S (NP-SBJ (PRP$ Our) (NN firm)) (VP (VBZ has) (RB n't)"
    " (VP (VBN bought) (NP (DT a) (JJ big) (NN bank)))) (. .))"
)
OPERATORS = [arrow + mark for arrow in "<>" for mark in ["", ",", "-", "2", "-2", ":"]]
OPERATORS += [arrow + mark for arrow in ("<<", ">>") for mark in ["", ",", "'", ":"]]
OPERATORS += ["$", *(sister + mark for sister in ("", "$") for mark in [".", ",", "..", ",,"])]


def found(pattern, tree=SENTENCE):
    return [" ".join(tree.leaves()[match.start : match.end]) for match in search(pattern, tree)]


def random_tree(rng, words, depth=4):
    if depth == 0 or rng.random() < 0.25:
        return Tree(rng.choice("ABC"), [f"w{next(words)}"])
    return Tree(rng.choice("ABC"), [random_tree(rng, words, depth - 1) for _ in range(rng.randint(1, 3))])


def random_pattern(rng, depth):
    def link():
        return f"{rng.choice(['', '', '!'])}{rng.choice(OPERATORS)} ({random_pattern(rng, depth - 1)})"

    node = rng.choice(["A", "B", "A|C", "/[BC]/", 'i@"a"'])
    if depth == 0:
        return node
    return f"{node} " + rng.choice(["{}", "{} {}", "{} & {} | {}", "![{} | {}] {}"]).format(
        link(), link(), link()
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_same_matches_as_nltk():
    nltk = pytest.importorskip("nltk")
    from nltk import tgrep

    rng = random.Random(0)
    trees = [random_tree(rng, itertools.count()) for _ in range(6)]
    parented = [nltk.ParentedTree.fromstring(str(tree)) for tree in trees]
    patterns = [f"A {operator} B" for operator in OPERATORS] + [
        random_pattern(rng, 1 + i % 2) for i in range(80)
    ]
    hits = 0
    for pattern in patterns:
        expected = [
            (index, Tree.from_string(str(node)))
            for index, nodes in enumerate(tgrep.tgrep_nodes(pattern, parented))
            for node in nodes
        ]
        assert [(match.index, match.node) for match in search(pattern, trees)] == expected, pattern
        hits += bool(expected)
    assert hits > len(patterns) / 2


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("NP", ["a big bank"]),
        ("@NP", ["Our firm", "a big bank"]),
        ("@NP<PRP$", ["Our firm"]),
        ("DT$JJ", ["a"]),
        ("!VP > S", ["Our firm", "."]),
        ("n't , has", ["n't"]),
        ('"." < __', ["."]),
        ("i@/^OUR$/ >> @NP", ["Our"]),
        ("__ $+ NN", ["Our", "big"]),
        ("__ $-- DT", ["big", "bank"]),
        ("__ ># @NP", ["firm", "bank"]),
        ("S <<# has", ["Our firm has n't bought a big bank ."]),
        ("/^[a-z]/ >># VP", ["has", "bought"]),
        ("VP <# VBN", ["bought a big bank"]),
        ("NP < __=x < (NN , =x)", ["a big bank"]),
        ("NP < DT=x < (NN , =x)", []),
        ("NN >> __=x !>> (VP >> =x) >> (__ > =x)", ["firm", "bank"]),
        ("NP [< DT=x | < JJ=x] < (NN , =x)", ["a big bank"]),
    ],
)
def test_tregex_notation(pattern, expected):
    assert found(pattern) == expected


def test_names_come_from_the_branch_that_matched():
    (match,) = search("NP [< DT=a < RB | < JJ=b] !< (DT=c < the) <- __=d", [None, SENTENCE])
    assert match.index == 1
    assert {name: str(node) for name, node in match.names.items()} == {"b": "(JJ big)", "d": "(NN bank)"}


@pytest.mark.parametrize(
    "text",
    [
        "(S (NP (NNP IBM)) (VP (VBD bought) (NP (NNP Lotus))))",
        "(S (NP (NN yesterday)) (NP (NNP IBM)) (VP (MD may) (VP (VB have)"
        " (VP (VBN bought) (NP (NNP Lotus))))))",
        "(SQ (VBZ has) (NP (NNP IBM)) (VP (VBN bought) (NP (NNP Lotus))))",
        "(S (NP (NNP IBM)) (VP (VP (VBD grew)) (CC and) (VP (VBD bought) (NP (NNP Lotus)))))",
        "(S (NP (NNP IBM)) (VP (VBD saw) (CC and) (VBD bought) (NP (NNP Lotus))))",
        "(S (NP-SBJ (NNP IBM)) (NP-TMP (NN today)) (VP (VBD bought) (NP (NNP Lotus)) (NP-TMP (NN noon))))",
    ],
)
def test_subjects_and_objects(text):
    tree = Tree.from_string(text)
    assert found("/^[A-Za-z]/ !< __ subject-of bought", tree) == ["IBM"]
    assert found("@NP object-of bought", tree) == ["Lotus"]
    (match,) = search("bought has-subject __=who has-object @NP=what", tree)
    assert (match.names["who"], match.names["what"].leaves()) == ("IBM", ["Lotus"])


def test_conjoined_subjects_and_dependency_types():
    tree = Tree.from_string("(S (NP (NP (NNP Sun)) (CC and) (NP (NNP IBM))) (VP (VBD grew)))")
    assert found("NNP subject-of grew", tree) == ["Sun", "IBM"]
    assert found("__ !< __ dependent-of bank") == ["a", "big"]
    assert found("NN dependent-of:S/VP/NP has") == ["firm"]
    assert found("NN has-dependent:NP/NN/JJ __") == ["bank"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("", "character 1: expected a label"),
        ("NP <", "character 5: expected a label"),
        ("NP VP", "character 4: expected a relation"),
        ("NP ! VP", "character 6: expected a relation"),
        ("NP < (DT < a", r"character 13: .* \) to close character 6"),
        ("NP < /(/", "character 6: bad regular expression"),
        ('NP < "a', "never closed"),
        ("NP <0 DT", "counted from 1"),
        ("NP < =x", "no earlier node"),
        ("NP !< DT=x < =x", "no earlier node outside a negation"),
        ("NP=x < DT=x", "two nodes are named x"),
        ("a dependent-of:S b", "a type is written"),
        ("(" * 5000, "at most 64"),
    ],
)
def test_a_bad_pattern_fails_before_any_tree_is_read(pattern, message):
    with pytest.raises(PatternError, match=message):
        search(pattern, [])


def test_streams_and_refuses_what_is_not_a_tree():
    assert next(search("NN", itertools.repeat(SENTENCE))).node.leaves() == ["firm"]
    with pytest.raises(TreeError, match="read_trees"):
        list(search("NN", "train.mrg"))


def test_deep_trees_and_nested_patterns():
    tree = Tree("A", ["x"])
    for depth in range(50_000):
        tree = Tree("A", [tree])
        if depth == 300:
            # Without its memory of failures, the matcher would try about 300 ** 10 / 10! ways.
            assert not found("A" + " << (A" * 10 + " < y" + ")" * 10, tree)
    assert len(list(search("A < x", tree))) == 1
