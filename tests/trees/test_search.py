import itertools
import random

import pytest

from fastpcfg.errors import TreeError
from fastpcfg.limits import PATTERN_PARTS
from fastpcfg.trees.pattern.syntax import PatternError
from fastpcfg.trees.search import PatternSet, search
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
        ("_ROOT_ <<<1 Our", ["Our firm has n't bought a big bank ."]),
        ("@NP|VP > _ROOT_", ["Our firm", "has n't bought a big bank"]),
        ("NN > !_ROOT_", ["firm", "bank"]),
        ("@/^NP$/", ["Our firm", "a big bank"]),
        ("__=x < ~x", ["has n't bought a big bank", "."]),
        ("NP=x ,, ~x", []),
        ("NP=x ,, @~x", ["a big bank"]),
        ("NP < DT | VP < VBN", ["bought a big bank", "a big bank"]),
        ("NP < RB | JJ", ["big"]),
        ("NP < RB|JJ", ["a big bank"]),
        ("__ < (RB | JJ < big)", ["has n't bought a big bank", "a big bank"]),
        ("@NP (< DT | < RB) !(< DT < RB)", ["a big bank"]),
        ("NN : RB", ["firm", "bank"]),
        ("NN : MD", []),
        ("@NP < __=x < __=y : (=x !== =y $. (=y $. NN))", ["a big bank"]),
        ("@NP <... { PRP$ ; NN < firm }", ["Our firm"]),
        ("@NP !<... {DT;JJ}", ["Our firm", "a big bank"]),
        ("/^VB(.)/#1%x .. /^.(.)$/#1%x", ["bought"]),
        ("/^(.)/#1%first !< __ . /^(.)/#1%first", ["big"]),
        (r"/^\p{Upper}[\p{Lower}]+$/", ["Our"]),
        (r"/^\Q.\E$/ < __", ["."]),
        ("/^(?i)our/", ["Our"]),
    ],
)
def test_tregex_notation(pattern, expected):
    assert found(pattern) == expected


@pytest.mark.parametrize(
    ("label", "basic"),
    [("NP^S", "NP"), ("ADVP|PRT", "ADVP"), ("NP=2", "NP"), ("-LRB-", "-LRB-"), ("-NONE--1", "-NONE-")],
)
def test_basic_categories(label, basic):
    assert found(f"@{basic}", Tree(label, ["x"])) == ["x"]


def test_a_category_function_of_ones_own():
    assert len(list(search("@n", SENTENCE, category=lambda label: label[0].lower()))) == 5


def places(tree):
    """Each node's path, label, and first and last leaf."""
    rows, leaves = [], itertools.count()

    def add(node, path):
        row = [path, node.label if isinstance(node, Tree) else node]
        rows.append(row)
        if isinstance(node, Tree):
            spans = [add(child, (*path, place)) for place, child in enumerate(node.children)]
        else:
            spans = [[next(leaves)] * 2]
        row += spans[0][0], spans[-1][1]
        return row[2:]

    add(tree, ())
    return rows


def test_every_way_against_the_definitions():
    def parent(a, b):
        return b[0] != () and b[0][:-1] == a[0]

    def leaf(a, b):
        return b[1][0] == "w" and b[0][: len(a[0])] == a[0]

    def chain(step):
        def holds(a, b):
            return step(a, b) or any(c[1] != "C" and step(a, c) and holds(c, b) for c in rows)

        return holds

    definitions = {
        "==": lambda a, b: a is b,
        ":": lambda a, b: True,
        "<=": lambda a, b: a is b or parent(a, b),
        "<<<": leaf,
        "<<<2": lambda a, b: leaf(a, b) and b[2] == a[2] + 1,
        "<<<-1": lambda a, b: leaf(a, b) and b[2] == a[3],
        "<+(!C)": chain(parent),
        ">+(!C)": chain(lambda a, b: parent(b, a)),
        ".+(!C)": chain(lambda a, b: a[3] + 1 == b[2]),
        ",+(!C)": chain(lambda a, b: b[3] + 1 == a[2]),
    }
    rng = random.Random(1)
    for tree in [random_tree(rng, itertools.count(), 2) for _ in range(12)]:
        rows = places(tree)
        for operator, holds in definitions.items():
            expected = [(a[2], a[3] + 1, b[1]) for a in rows if a[1] == "A" for b in rows if holds(a, b)]
            matches = search(f"A {operator} /.+/#0%label", tree, every=True)
            assert sorted((it.start, it.end, it.variables["label"]) for it in matches) == sorted(expected)


def test_optional_relations():
    def named(pattern):
        matches = search(pattern, SENTENCE, every=True)
        return [" ".join(node.label for node in match.names.values()) for match in matches]

    assert named("@NP ?< DT|JJ=x") == ["", "DT"]
    assert named("@NP ?[< DT=x | < JJ=x]") == ["", "DT", "JJ"]
    assert named("@NP ?[< DT=x | < JJ=x] < (NN , =x)") == ["JJ"]


def test_a_set_counts_as_its_patterns_do_alone(tmp_path):
    rng = random.Random(2)
    trees = [random_tree(rng, itertools.count()) for _ in range(5)]
    patterns = {f"pattern {number}": random_pattern(rng, 2) for number in range(40)}
    path = tmp_path / "patterns.txt"
    path.write_text("".join(f"{name}: {pattern}\n" for name, pattern in patterns.items()))
    for every in False, True:
        expected = {name: len(list(search(text, trees, every=every))) for name, text in patterns.items()}
        assert PatternSet(patterns, every=every).count([None, *trees]) == expected
        assert PatternSet.load(path, every=every).count(trees) == expected


def test_more_words_than_the_matcher_remembers():
    trees = [Tree("S", [f"{row}-{word}" for word in range(1000)]) for row in range(80)]
    assert PatternSet({"first": "/-0$/", "S": "S"}).count(trees) == {"first": 80, "S": 80}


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
        ("(" * 5000, "at most 200"),
        ("A" + " <... { A" * 5000, "at most 200"),
        ("A !?< B", "both negated and optional"),
        ("A=x < !~x", "cannot stand before =name or ~name"),
        ("A < ~x", "no earlier node"),
        ("A <+(B < C) D", "holds a label and nothing more"),
        ("A [< B | C]", "no spaces between them"),
        ("A|_ROOT_", "_ROOT_ stands alone"),
        ("A#1%x", "a variable group follows one /regex/"),
        ("/(A)/#2%x", "no group 2"),
        ("/[a-z&&[^b]]/", "Java's &&"),
        ("/[a[b]]/", r"Java's \["),
        (r"/\p{InGreek}/", r"Java's \\p classes"),
        ("A < `B", "TGrep2's `"),
        ("A ~ B", "TGrep2's A ~ B"),
        ("A; B", "TGrep2's ;"),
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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NP < PP\n", "line 1: expected a name, a colon and a pattern"),
        ("a: NP\n\nb: NP <\n", "line 3: pattern, character 5"),
        ("a: NP\na: VP\n", "line 2: two patterns are named a"),
        ("# nothing\n", "holds no patterns"),
        ("%macro A A A A A A A A A\n" * 50, "with its macros"),
    ],
)
def test_a_bad_file_of_patterns(tmp_path, text, message):
    (tmp_path / "patterns.txt").write_text(text)
    with pytest.raises(PatternError, match=message):
        PatternSet.load(tmp_path / "patterns.txt")


def test_the_deepest_patterns_that_are_allowed():
    for opening, closing, parts in ("[", "]", 1), ("?[", "]", 2), ("< (S ", ")", 2), ("<... { S ", "}", 2):
        depth = (PATTERN_PARTS - 2) // parts
        assert len(found(f"S {opening * depth} < VP {closing * depth}")) == ("S" not in opening)
