import runpy
from pathlib import Path

import pytest

from fastpcfg import Tree, read_treebank

SCRIPT = Path(__file__).parents[2] / "tools" / "repair_masc.py"
pytestmark = pytest.mark.skipif(not SCRIPT.exists(), reason="needs the source")
OPEN, CLOSE = "(-LRB- -LRB-)", "(-RRB- -RRB-)"


@pytest.fixture(scope="module")
def repair():
    return runpy.run_path(str(SCRIPT))["repair"]


@pytest.mark.parametrize(
    ("given", "repaired"),
    [
        (
            f"(NP (NP (NN a)) {OPEN} (NP (NN b))) {CLOSE} (VB c)",
            f"(NP (NP (NN a)) {OPEN} (NP (NN b)) {CLOSE}) (VB c)",
        ),
        (f"(VP (VB a) (NP (NN b) {OPEN} (NN c))) {CLOSE}", f"(VP (VB a) (NP (NN b) {OPEN} (NN c) {CLOSE}))"),
        (f"(NP (NN a) {OPEN} (NN b)) (. ?) {CLOSE}", f"(NP (NN a) {OPEN} (NN b) (. ?) {CLOSE})"),
        (f"(NP {OPEN} (NN a)) (VP (VB b)) {CLOSE}", f"{OPEN} (NP (NN a)) (VP (VB b)) {CLOSE}"),
        (f"{OPEN} (NP (NN a)) (VP (VB b) {CLOSE})", f"{OPEN} (NP (NN a)) (VP (VB b)) {CLOSE}"),
        (
            "(PP (TO to) (NP (NN 2005))) (VP (TO to) (NN 5th))",
            "(PP (IN to) (NP (CD 2005))) (VP (TO to) (NN 5th))",
        ),
        ("(, ;) (, --) (, !) (, ,) (SU /) (-LSB- -LSB-)", "(: ;) (: --) (. !) (, ,) (SYM /) (-LRB- -LSB-)"),
        ("(WHNP (WP which)) (WHNP (WP who))", "(WHNP (WDT which)) (WHNP (WP who))"),
        ("(POS RSQUOs) (RB n?t) (ADD a$$b) (, ?) (DT a)", "(POS 's) (RB n't) (ADD a/b) (: --) (DT a)"),
        (
            "(REF (NP (NN a))) (REF (NN b)) (EQUA (NN c)) (JJ (JJ d))",
            "(NP (NN a)) (NP (NN b)) (FRAG (NN c)) (JJ d)",
        ),
        ('(DT a) (" ") (NN b) (" ") (NN c)', "(DT a) (`` \") (NN b) ('' \") (NN c)"),
        ('(VB Go) (, ,) (" ") (PRP he) (VBD said)', "(VB Go) (, ,) ('' \") (PRP he) (VBD said)"),
        ('(PRP He) (VBD said) (, ,) (" ") (VB Go)', '(PRP He) (VBD said) (, ,) (`` ") (VB Go)'),
    ],
)
def test_repairs(repair, given, repaired):
    assert str(repair(Tree.from_string(f"(ROOT (S {given}))"))) == f"(ROOT (S {repaired}))"


def test_masc_keeps_its_words_and_gets_level_parentheses(repair, data):
    given = read_treebank(data / "masc" / "dev.mrg")
    trees = list(map(repair, given))
    assert [len(tree.leaves()) for tree in trees] == [len(tree.leaves()) for tree in given]
    assert not {'"', "SU", "-LSB-", "REF", "EQUA"} & {label for tree in trees for label, *_ in tree.spans()}

    def pairs(labels):
        return min(labels.count("-LRB-"), labels.count("-RRB-"))

    nodes = [node for tree in trees for node in tree.subtrees() if isinstance(node.children[0], Tree)]
    level = sum(pairs([child.label for child in node.children]) for node in nodes)
    assert level >= 0.95 * sum(pairs([tag for _, tag in tree.pos()]) for tree in trees) > 50
