import math
import pickle
from functools import cache
from itertools import islice

import pytest
from toy_treebank import toy_trees

import fastpcfg
from fastpcfg.errors import FastpcfgError
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.models import kinds
from fastpcfg.reranking import train_reranked
from fastpcfg.trees.tree import Tree, fold

TOKENS = ["Bo", "fized", "a", "ktion", "in", "Ka", "with", "the", "otion", "in", "Po"]


def by_preposition(tree):
    """Says "in" below a noun phrase and "with" below a verb phrase, which a plain grammar cannot learn."""

    def reword(node, children):
        if node.label in ("NP", "VP") and children[-1].label == "PP":
            word = Tree("P", ["in" if node.label == "NP" else "with"])
            children[-1] = Tree("PP", [word, children[-1].children[1]])
        return Tree(node.label, children)

    return fold(tree, reword)


def treebank(count, seed=0):
    return list(map(by_preposition, toy_trees(count, seed)))


@cache
def reranked(kind):
    options = {"grammars": 1, "passes": 5} if kind == "latent" else {}
    return train_reranked(treebank(200), kind, k=4, folds=2, **options)


def test_it_learns_what_the_base_model_cannot():
    model, gold = reranked("plain"), treebank(150, seed=1)
    base, better = (
        evaluate(gold, [parse.tree for parse in fastpcfg.Parser(each).parse_many(map(Tree.leaves, gold))])
        for each in (model.base, model)
    )
    assert better.exact_match > base.exact_match + 3


@pytest.mark.parametrize("kind", ["plain", "latent"])
def test_it_answers_every_call_of_its_base(kind, tmp_path):
    reranked(kind).save(tmp_path / "model")
    parser, base = fastpcfg.load(tmp_path / "model"), fastpcfg.Parser(reranked(kind).base)
    parse, chart = parser.parse(TOKENS), parser.chart(TOKENS)
    others = [fastpcfg.Parser(reranked(kind)).parse(TOKENS), pickle.loads(pickle.dumps(parser)).parse(TOKENS)]
    others += parser.parse_many([TOKENS] * 9, threads=3)
    assert {(other.tree, other.logprob) for other in others} == {(parse.tree, parse.logprob)}
    ranked = list(islice(chart.kbest(), 7))
    logprobs = [each.logprob for each in ranked]
    assert ranked[0].tree == parse.tree and len({each.tree for each in ranked}) == 7
    assert logprobs == sorted(logprobs, reverse=True) and sum(map(math.exp, logprobs[:4])) == pytest.approx(1)
    assert [each.tree for each in parser.model.kbest([fastpcfg.Sentence(TOKENS)], 3)[0]] == [
        each.tree for each in ranked[:3]
    ]
    assert [chart.logprob] == parser.logprobs([TOKENS]) == pytest.approx(base.logprobs([TOKENS]))
    assert chart.marginal("NP", 2, 6) == base.chart(TOKENS).marginal("NP", 2, 6)
    assert chart.mbr() == base.chart(TOKENS).mbr() and chart.draw()
    assert parser.surprisal(TOKENS) == base.surprisal(TOKENS)
    assert parser.model.tree_logprob(parse.tree) == base.model.tree_logprob(parse.tree) > -math.inf
    assert ("NP", 2, 11) in parser.parse(TOKENS, require=[("NP", 2, 11)]).tree.spans()
    assert parser.parse(["the", "the"]).tree.leaves() == ["the", "the"]
    assert parser.parse([]).error == "the sentence is empty"
    assert fastpcfg.load(tmp_path / "model", k=1).parse(TOKENS).tree == base.parse(TOKENS).tree
    with pytest.raises(FastpcfgError, match="no option depth"):
        fastpcfg.load(tmp_path / "model", depth=2)


@pytest.mark.parametrize("kind", ["left-corner", "lexicalized", "tig", "loglinear"])
def test_every_other_kind_can_be_a_base(kind):
    parse = fastpcfg.Parser(train_reranked(treebank(30), kind, k=3, folds=2)).parse(TOKENS)
    assert parse.tree.leaves() == TOKENS and -2 < parse.logprob <= 0


def test_no_fold_is_parsed_by_a_model_that_saw_it_and_a_killed_run_resumes(tmp_path, monkeypatch):
    trees, train, seen = treebank(30), kinds.train, []

    def noting(part, *arguments):
        seen.append(part)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return train(part, *arguments)

    train_reranked(trees, "plain", folds=3).save(tmp_path / "straight")
    monkeypatch.setattr(kinds, "train", noting)
    with pytest.raises(KeyboardInterrupt):
        train_reranked(trees, "plain", folds=3, checkpoint=tmp_path / "checkpoint")
    train_reranked(trees, "plain", folds=3, checkpoint=tmp_path / "checkpoint").save(tmp_path / "resumed")
    assert seen == [trees[10:], trees[:10] + trees[20:], trees[:20], trees[:20], trees]
    assert (tmp_path / "straight").read_bytes() == (tmp_path / "resumed").read_bytes()

    train_reranked(trees[1:], "plain", folds=3, checkpoint=tmp_path / "checkpoint")
    assert len(seen) == 5 + 4


@pytest.mark.parametrize("options", [{"k": 0}, {"folds": 1}, {"folds": 6}, {"depth": 1}])
def test_bad_options(options):
    with pytest.raises(FastpcfgError, match=next(iter(options))):
        train_reranked(treebank(5), "plain", **options)
