import json
import math
import pickle
from itertools import islice

import pytest
from toy_treebank import odd_trees, toy_trees, unflatten

import fastpcfg
from fastpcfg import FastpcfgError, Parser, Tree
from fastpcfg.errors import ModelError
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.models.tig.model import TigModel
from fastpcfg.models.tig.training import CutTreebank, transform
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.trees.cleaning import read_treebank
from fastpcfg.trees.elementary import derive
from fastpcfg.trees.extraction import marked_derivation
from fastpcfg.trees.heads import ENGLISH, HeadRules

THREE = [
    Tree.from_string(text)
    for text in (
        "(ROOT (S (NP (DT the) (NN cat)) (VP (MD will) (VP (VB eat) "
        "(NP (NP (NN fish)) (PP (IN from) (NP (NNS tins))))))))",
        "(ROOT (S (NP (PRP it)) (VP (VB eat) (NP (NN fish))) (. .)))",
        "(ROOT (S (NP (DT a) (JJ big) (NN dog)) (VP (VBD slept))))",
    )
]


@pytest.fixture(scope="module")
def model():
    return fastpcfg.train(toy_trees(600), "tig", heads="left", min_count=20)


def check_transform(trees, heads, min_count):
    cut = CutTreebank.of(FlatTreebank.from_trees(trees), heads)
    binary = transform(cut, min_count)
    assert binary.arity.max() <= 2
    assert unflatten(binary, lambda mark, _: mark.label) == trees
    for tree, marked in zip(trees, unflatten(binary, lambda mark, _: mark.role or mark.label)):
        derivation = marked_derivation(marked)
        assert derivation == cut.extractor.derivation(tree)
        assert derive(derivation) == tree


@pytest.mark.parametrize("heads", ["left", "right"])
@pytest.mark.parametrize("min_count", [1, 5])
def test_the_transform_and_the_derivations_are_reversible(heads, min_count):
    trees = odd_trees(150)
    check_transform(trees, HeadRules.load(heads), min_count)
    check_transform([Tree("A", tree.children) for tree in trees], HeadRules.load(heads), min_count)


def test_they_are_reversible_on_real_trees(data):
    check_transform(read_treebank([data / "masc" / "dev.mrg"])[::4], ENGLISH, 20)


def test_all_forms_of_a_verb_take_objects(data):
    trees = read_treebank([data / "masc" / "dev.mrg"])
    extractor = CutTreebank.of(FlatTreebank.from_trees(trees), ENGLISH).extractor
    for tag in "VB", "VBD", "VBN", "VBP":
        phrase = Tree.from_string(f"(VP ({tag} put) (NP (PRP it)) (ADVP (RB there)))")
        steps = extractor.derivation(phrase).children
        assert [step.label.operation for step in steps] == ["substitute", "sister"]


def test_three_trees():
    parser = Parser(fastpcfg.train(THREE, "tig"))
    parses = list(parser.parse_many([tree.leaves() for tree in THREE]))
    assert [parse.tree for parse in parses] == THREE
    assert str(parses[0].derivation) == (
        "(ROOT[S[NP!,VP[VB[eat],NP!]]] (substitute@1.1:NP[NN[cat]] (sister@0:DT[the])) "
        "(substitute@1.2.2:NP[NN[fish]] (adjoin@0:NP[NP*,PP[IN[from],NP!]] (substitute@2.2:NP[NNS[tins]]))) "
        "(adjoin@1.2:VP[MD[will],VP*]))"
    )
    glued = parser.parse(["New York"])
    assert glued.logprob == -math.inf
    assert derive(glued.derivation) == glued.tree
    assert glued.tree.leaves() == ["New York"]


@pytest.mark.parametrize("count", [1, 40])
def test_trees_of_any_shape(count):
    trees = [Tree("A", tree.children) for tree in odd_trees(count)]
    parser = Parser(fastpcfg.train(trees, "tig", min_count=2))
    for parse in parser.parse_many([tree.leaves()[:12] for tree in odd_trees(20, seed=1)]):
        assert derive(parse.derivation) == parse.tree
        assert parse.tree.leaves() == parse.tokens


def test_new_sentences(model):
    gold = toy_trees(60, seed=1)
    sentences = [tree.leaves() for tree in gold]
    parses = list(Parser(model).parse_many(sentences, threads=3))
    assert [p.derivation for p in parses] == [p.derivation for p in Parser(model).parse_many(sentences)]
    assert evaluate(gold, [parse.tree for parse in parses]).f1 > 90
    for parse in parses:
        assert derive(parse.derivation) == parse.tree
        assert len(parse.derivation.subtrees()) == len(parse.tokens)
    assert model.grammar.totals() == pytest.approx(1)


def test_charts_and_constraints_are_about_the_derived_tree(model):
    parser, tokens = Parser(model), ["Kim", "baptized", "the", "nation", "in", "a", "station", "with", "Bob"]
    chart = parser.chart(tokens)
    ranked = list(islice(chart.kbest(), 1000))
    assert len({parse.tree for parse in ranked}) == len(ranked) > 2
    assert [parse.logprob for parse in ranked] == sorted((parse.logprob for parse in ranked), reverse=True)
    assert all(derive(parse.derivation) == parse.tree for parse in ranked)
    shares = [math.exp(model.tree_logprob(parse.tree) - chart.logprob) for parse in ranked]
    assert sum(shares) == pytest.approx(1)
    expected = sum(share for share, parse in zip(shares, ranked) if ("NP", 2, 7) in parse.tree.spans())
    assert chart.marginal("NP", 2, 7) == pytest.approx(expected)
    forced = parser.parse(tokens, require=[("NP", 2, 7)])
    assert ("NP", 2, 7) in derive(forced.derivation).spans()


def test_saving_and_loading(model, tmp_path):
    model.save(tmp_path / "toy.model")
    tree = toy_trees(1, seed=2)[0]
    for copy in fastpcfg.load(tmp_path / "toy.model").model, pickle.loads(pickle.dumps(model)):
        assert Parser(copy).parse(tree.leaves()).derivation == Parser(model).parse(tree.leaves()).derivation
        assert copy.extract(tree) == model.extract(tree)
    archive = model.to_archive()
    archive.arrays["roles"] = model.roles + 4
    with pytest.raises(ModelError, match="roles is out of range"):
        TigModel.from_archive(archive)


def test_the_command_with_a_head_table_keeps_no_private_word(run, tmp_path):
    private = "(ROOT (S (NP (NN kim@example.org)) (VP (VBD slept))))"
    (tmp_path / "trees.mrg").write_text("\n".join([*map(str, THREE), *[private] * 3]))
    (tmp_path / "heads.txt").write_text("S left NP\nNP right NN\n")
    run("train", "trees.mrg", "-o", "tig.model", "--kind", "tig", "--option", "heads=heads.txt")
    assert b"example.org" not in (tmp_path / "tig.model").read_bytes()
    output = run(
        "parse", "-m", "tig.model", "--tokenized", "--format", "jsonl", input="a big dog slept"
    ).stdout
    assert json.loads(output)["derivation"].startswith("(ROOT[S[NP[NN[dog]],VP!]]")


def test_deep_and_wide_trees():
    deep = Tree("N", ["x"])
    for depth in range(3000):
        deep = Tree("A", [Tree("N", ["x"]), deep][:: 1 if depth % 2 else -1])
    check_transform([Tree("ROOT", [deep]), Tree("ROOT", [Tree("N", ["x"])] * 1000)], ENGLISH, 1)


def test_bad_options():
    with pytest.raises(FastpcfgError, match="at least 1"):
        fastpcfg.train(THREE, "tig", min_count=0)
