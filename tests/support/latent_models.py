"""Small latent models, and their probabilities computed the slow way."""

import functools
import itertools

import numpy as np
from toy_treebank import odd_trees, toy_trees

from fastpcfg.models.kinds import train
from fastpcfg.trees.tree import Tree


@functools.cache
def toy_model():
    return train(toy_trees(400), "latent", grammars=2, passes=10)


def split_model(trees, rounds, merged=0.0):
    """A model whose one grammar is split this often, whether or not that pays, and then partly merged."""
    from fastpcfg.models.latent.model import LatentModel
    from fastpcfg.models.latent.training.counts import StateCounts
    from fastpcfg.models.latent.training.product import prepare

    model = train(trees, "latent", grammars=1, passes=1)
    treebank, random = prepare(trees)[0], np.random.default_rng(0)
    counts = StateCounts.unsplit(treebank)
    for _ in range(rounds):
        counts = counts.split(treebank, random)
        counts.values[:] *= random.random(counts.values.shape, np.float32) ** 3
    if merged:
        counts = counts.merged(
            treebank, random.random((len(counts.states), counts.values.shape[1] // 2)) < merged
        )
    return LatentModel(model.skeleton, model.lexicon, model.network, [counts.grammar(treebank)])


@functools.cache
def tiny_model(rounds=2):
    trees = [
        "(ROOT (S (X a) (Y b)))",
        "(ROOT (S (S (X a)) (Y a) (X b)))",
        "(ROOT (S (X a) (S (Y b) (X b))) (Y b))",
        "(ROOT (X (S (X a) (Y a))) (X b))",
        "(ROOT (X (S (Y b))))",
        "(ROOT (S (S (X a) (Y b)) (S (Y a) (X b))))",
    ]
    return split_model([Tree.from_string(tree) for tree in trees], rounds)


@functools.cache
def odd_model():
    return train(odd_trees(60), "latent", grammars=2, passes=1)


class BruteForce:
    """Every tree of a sentence with its probability, from dense float64 tensors."""

    def __init__(self, model):
        self.skeleton, self.lexicon = skeleton, lexicon = model.coarse.skeleton, model.coarse.lexicon
        self.blocks = blocks = model.grammars[0].blocks(skeleton, lexicon)
        self.states = states = np.append(blocks.states, 1)
        self.tensors = []
        for rule, symbols in enumerate(zip(skeleton.parent, skeleton.left, skeleton.right)):
            tensor = np.full(states[list(symbols)], blocks.floors[rule], np.float64)
            for row in range(blocks.offsets[rule], blocks.offsets[rule + 1]):
                tensor[:, *blocks.pairs[row]] += blocks.weights[row, : len(tensor)]
            self.tensors.append(tensor)

    def emission(self, terminal, tag):
        (row,), (probability,) = self.lexicon.look_up(np.array([terminal]), np.array([tag]))
        return probability * self.blocks.weights[row, : self.states[tag]].astype(np.float64)

    def trees(self, tokens):
        skeleton, terminals = self.skeleton, self.lexicon.word_classes.terminal_ids(tokens)

        def printed(rule, children):
            for symbol in reversed(skeleton.chain(rule)):
                if skeleton.labels[symbol] is not None:
                    children = [Tree(skeleton.labels[symbol], children)]
            return children

        @functools.cache
        def lower(symbol, start, end):
            if symbol < skeleton.tags:
                word = [Tree(skeleton.labels[symbol], [tokens[start]])]
                return [(word, self.emission(terminals[start], symbol))] * (end - start == 1)
            return [
                (printed(rule, first + second), self.tensors[rule] @ right @ left)
                for rule in np.flatnonzero((skeleton.parent == symbol) & (skeleton.right >= 0))
                for middle in range(start + 1, end)
                for (first, left), (second, right) in itertools.product(
                    upper(skeleton.left[rule], start, middle), upper(skeleton.right[rule], middle, end)
                )
            ]

        @functools.cache
        def upper(symbol, start, end):
            stay = self.blocks.stays[symbol, : self.states[symbol]]
            return [(nodes, stay * inside) for nodes, inside in lower(symbol, start, end)] + [
                (printed(rule, nodes), self.tensors[rule][:, :, 0] @ inside)
                for rule in np.flatnonzero((skeleton.parent == symbol) & (skeleton.right < 0))
                for nodes, inside in lower(skeleton.left[rule], start, end)
            ]

        return [(nodes[0], inside[0]) for nodes, inside in upper(skeleton.root, 0, len(tokens))]
