"""A tiny model of every kind that a model file can hold."""

import functools

from examples import KITCHEN
from toy_treebank import toy_trees
from tree_grammars import COUNTING

from fastpcfg import Grammar, Parser, TreeGrammar
from fastpcfg.models import kinds
from fastpcfg.reranking.training import train_reranked

TREES = toy_trees(30)
KINDS = [*kinds.TRAINED_KINDS, "loglinear-rules", "reranked", "grammar", "tag"]


@functools.cache
def model_of(kind):
    if kind == "grammar":
        return Parser(Grammar.from_string(KITCHEN)).model
    if kind == "tag":
        return Parser(TreeGrammar(COUNTING)).model
    if kind == "reranked":
        return train_reranked(TREES, "markov", folds=2)
    if kind == "loglinear-rules":
        return kinds.train(TREES, "loglinear", spans=False, passes=1)
    return kinds.train(
        TREES, kind, **{name: 1 for name in ("grammars", "passes") if name in kinds.KINDS[kind].options}
    )


def sentences_for(kind):
    if kind == "grammar":
        return [("cooks fry rice" + " in pans" * count).split() for count in range(4)]
    if kind == "tag":
        return [sorted("abcd" * count) for count in range(1, 4)]
    return [*(tree.leaves() for tree in TREES[:3]), ["Unheard", "of", "with", "3"], ["the"]]
