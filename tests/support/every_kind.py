"""A tiny model of every kind that a model file can hold."""

import functools

from examples import KITCHEN
from tiny_encoders import HAS_TORCH, encoder_folder
from toy_treebank import toy_trees
from tree_grammars import COUNTING

from fastpcfg import Grammar, Parser, TreeGrammar
from fastpcfg.models import distilled, kinds
from fastpcfg.reranking.training import train_reranked

TREES = toy_trees(30)
NEED_TORCH = ("transformer", "distilled")
TRAINED_KINDS = [kind for kind in [*kinds.TRAINED_KINDS, "distilled"] if HAS_TORCH or kind not in NEED_TORCH]
KINDS = [*TRAINED_KINDS, "loglinear-rules", "reranked", "grammar", "tag"]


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
    return quickly_trained(TREES, kind)


def quickly_trained(trees, kind):
    if kind == "distilled":
        text = [tree.leaves() for tree in trees[:5]]
        return distilled.distill(
            kinds.train(trees, "markov"), trees, text, encoder=encoder_folder(), passes=1
        )
    options = {name: 1 for name in ("grammars", "passes") if name in kinds.KINDS[kind].options}
    return kinds.train(
        trees, kind, **options, **({"encoder": encoder_folder()} if kind == "transformer" else {})
    )


def sentences_for(kind):
    if kind == "grammar":
        return [("cooks fry rice" + " in pans" * count).split() for count in range(4)]
    if kind == "tag":
        return [sorted("abcd" * count) for count in range(1, 4)]
    return [*(tree.leaves() for tree in TREES[:3]), ["Unheard", "of", "with", "3"], ["the"]]
