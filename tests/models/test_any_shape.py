"""Training on, and scoring, trees with words among their phrases."""

import json
import math

import pytest

import fastpcfg
from fastpcfg import Grammar, Parser, Tree, evaluate, read_treebank
from fastpcfg.errors import TreeError

KINDS = ["plain", "markov"]
REQUESTS = [
    "(IN:SET_ALARM wake me (SL:DATE-TIME at six))",
    "(IN:SET_ALARM wake me (SL:DATE-TIME tomorrow))",
    "(IN:STOP stop)",
    "(IN:CALL call (SL:CONTACT (IN:GET_CONTACT my (SL:RELATION mom))) now)",
    "(IN:ENTER type (CODE 1234) or (CODE * 0) for (ID me) (SL:NAME bora bora))",
]
TREES = list(map(Tree.from_string, REQUESTS))
HAIRPINS = Grammar.from_string("""
    L -> 'g' L 'c' [.2] | 'c' L 'g' [.2] | 'a' L 'u' [.2] | 'u' L 'a' [.2] | F [.2]
    F -> 'a' 'a' [.5] | 'g' 'a' 'a' 'a' [.3] | 'u' [.2]""")


@pytest.mark.parametrize("kind", KINDS)
def test_trees_come_back_in_their_shape(kind, tmp_path):
    for trees in TREES, [Tree.from_string("(L g (F a u) c)")]:
        fastpcfg.train(trees, kind).save(tmp_path / "my.model")
        parser = fastpcfg.load(tmp_path / "my.model")
        for tree in trees:
            parse, chart = parser.parse(tree.leaves()), parser.chart(tree.leaves())
            assert parse.tree == tree == chart.mbr()
            assert parser.model.tree_logprob(tree) == pytest.approx(parse.logprob)
            assert parser.parse(tree.leaves(), require=list(tree.spans())).tree == tree
        words = ["quite", "unheard", "of"] * 4
        strange = parser.parse(words).tree
        assert strange.leaves() == words
        assert {node.label for node in strange.subtrees()} <= {n.label for t in trees for n in t.subtrees()}


@pytest.mark.parametrize("kind", KINDS)
def test_letters_that_pair_are_learned(kind):
    model = fastpcfg.train(HAIRPINS.sample_trees(1500, seed=1), kind)
    gold = list(HAIRPINS.sample_trees(100, seed=2))
    parses = Parser(model).parse_many(tree.leaves() for tree in gold)
    assert evaluate(gold, [parse.tree for parse in parses]).f1 > 97
    paired, unpaired = (model.tree_logprob(Tree.from_string(f"(L g (L (F a a)) {end})")) for end in "cu")
    assert paired == pytest.approx(math.log(0.02), abs=0.5) and unpaired < paired - 3


@pytest.mark.parametrize("kind", KINDS)
def test_the_commands_keep_the_shape(kind, run, tmp_path):
    (tmp_path / "gold.txt").write_text("\n".join(REQUESTS))
    assert "on 5 trees, and" in run("train", "gold.txt", "-o", "my.model", "--kind", kind).stderr
    words = "\n".join(" ".join(tree.leaves()) for tree in TREES)
    parsed = run("parse", "-m", "my.model", "--tokenized", input=words).stdout
    assert parsed.splitlines() == REQUESTS
    wrong = parsed.replace("(SL:RELATION mom)", "mom").replace("DATE-TIME tomorrow", "DATE tomorrow")
    scores = json.loads(run("eval", "gold.txt", "-", "--format", "json", input=wrong).stdout)
    assert [scores[key] for key in ("recall", "precision", "exact_match")] == pytest.approx(
        [100 * 12 / 14, 100 * 12 / 13, 60], abs=0.01
    )


def test_a_root_above_the_trees_changes_no_score():
    assert evaluate(TREES, [Tree("ROOT", [tree]) for tree in TREES]).exact_match == 100


def test_a_slip_in_a_treebank_with_tags_is_still_reported(tmp_path):
    good, bad = "(S (NP-SBJ (D the) (N cat)) (V sat))\n", "(S (NP the (N cat)) (V sat))\n"
    (tmp_path / "a.mrg").write_text(good * 40 + bad * 3)
    (tmp_path / "b.mrg").write_text(bad)
    flaws = []
    trees = read_treebank(tmp_path, on_error=flaws.append)
    assert len(flaws) == 4 and set(map(str, trees)) == {"(ROOT (S (NP (D the) (N cat)) (V sat)))"}


def test_prose_is_no_treebank(tmp_path):
    (tmp_path / "notes.txt").write_text("It rained (as it often does) and we left (all three of us).\n")
    assert read_treebank(tmp_path / "notes.txt", on_error=[].append) == []


def test_other_kinds_name_those_that_can():
    with pytest.raises(TreeError, match="plain or a markov"):
        fastpcfg.train(TREES, "tig")


@pytest.mark.parametrize("kind", KINDS)
def test_a_private_word_is_not_stored(kind, tmp_path):
    fastpcfg.train([Tree.from_string("(MAIL write to ann@example.com)")] * 30, kind).save(tmp_path / "m")
    assert b"example" not in (tmp_path / "m").read_bytes()
