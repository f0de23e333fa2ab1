import json

import pytest
from examples import KITCHEN

from fastpcfg import Grammar, Tree
from fastpcfg.models.kinds import train

TREES = [
    "(ROOT (S (NP (D the) (A old) (N cat)) (VP (V sat)) (. .)))",
    "(ROOT (S (NP (N rain)) (VP (V hit) (NP (D the) (N cat))) (. .)))",
]


@pytest.fixture(autouse=True)
def grammars(tmp_path):
    (tmp_path / "kitchen.pcfg").write_text(KITCHEN)
    (tmp_path / "leaky.pcfg").write_text("S -> S S [.9] | 'a' [.1]")
    (tmp_path / "plain.cfg").write_text("S -> S S | 'a' | 'b'")


def test_generate_gives_the_librarys_sentences(run):
    lines = run("generate", "-m", "kitchen.pcfg", "-n", 5, "--seed", 3).stdout.splitlines()
    assert list(map(str.split, lines)) == list(Grammar.from_string(KITCHEN).sample_sentences(5, seed=3))


def test_generate_best(run):
    output = run("generate", "leaky.pcfg", "--best", "-n", 2, "--format", "ptb").stdout
    assert output == "-0.105361\t(S a)\n-2.513306\t(S (S a) (S a))\n"


def test_generate_from_a_grammar_without_weights(run):
    assert "--normalize" in run("generate", "plain.cfg", status=1).stderr
    assert len(run("generate", "plain.cfg", "--normalize").stdout.splitlines()) == 10


@pytest.mark.parametrize("kind", ["markov", "left-corner"])
def test_a_trained_model_generates_in_its_treebanks_labels(kind, run, tmp_path):
    trees = list(map(Tree.from_string, TREES * 5))
    train(trees, kind).save(tmp_path / "toy.model")
    lines = run("generate", "toy.model", "--length", 5, "--format", "ptb").stdout.splitlines()
    labels = {node.label for line in lines for node in Tree.from_string(line).subtrees()}
    assert {"ROOT", "S", "NP"} <= labels <= {node.label for tree in trees for node in tree.subtrees()}
    assert {len(Tree.from_string(line).leaves()) for line in lines} == {5}


def test_inspect_and_renormalize(run, tmp_path):
    report = json.loads(
        run("inspect", "leaky.pcfg", "--format", "json", "--renormalize", "tight.pcfg").stdout
    )
    assert (report["tight"], report["partition"]) == (False, pytest.approx(1 / 9))
    assert Grammar.load(tmp_path / "tight.pcfg").weights == pytest.approx([0.1, 0.9])


def test_inspect_reports_a_sum_that_diverges(run):
    assert "diverges at S" in run("inspect", "plain.cfg").stdout


def test_inspect_keeps_its_input(run, tmp_path):
    assert "also an input" in run("inspect", "kitchen.pcfg", "--renormalize", "kitchen.pcfg", status=1).stderr
    assert (tmp_path / "kitchen.pcfg").read_text() == KITCHEN
