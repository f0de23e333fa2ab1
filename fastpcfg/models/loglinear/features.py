"""The features of a forest's edges: rules and labels, each joined with the surface of its span."""

import numpy as np

from fastpcfg.arrays import Floats, Ints, Singles, owners
from fastpcfg.forest.hypergraph import STAY, WORD, Hypergraph
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.models.loglinear.feature_sums import spread_slopes, sum_weights
from fastpcfg.models.loglinear.surface import Surface, Templates, width_class

SPAN = Templates(
    "span",
    """
    width start[0].word end[-1].word start[-1].word end[0].word start[-2].common end[1].common
    start[0].suffix3 end[-1].suffix3 start[0].shape&end[-1].shape start[-1].shape&end[0].shape
    start[0].tag&end[-1].tag start[-1].tag&end[0].tag start[-1].tag&start[0].tag end[-1].tag&end[0].tag
    start[-1].common&start[0].common start[-1].word&start[0].tag start[-2].tag&start[-1].tag&start[0].tag
    start[-1].tag&start[0].tag&start[1].tag end[-1].tag&end[0].tag&end[1].tag end[-1].common&end[0].common
    start[0].common&end[0].common start[-1].common&end[0].common start[0].common&end[-1].tag
    start[0].word&start[1].tag start[0].tag&width end[0].tag&width
    start[-1].tag&start[0].tag&end[-1].tag&end[0].tag
""",
)
UNARY = Templates(
    "unary",
    """
    width start[0].word start[-1].word end[0].common start[0].tag start[-1].tag end[0].tag
    start[-1].tag&start[0].tag start[-1].tag&end[0].tag start[-2].tag&start[-1].tag
    """,
)
BINARY = Templates(
    "binary",
    """
    width left_width&right_width start[0].word start[-1].common end[-1].common end[0].common
    split[-1].word split[0].word start[-1].tag start[0].tag end[0].tag split[-1].tag&split[0].tag
    start[0].tag&split[0].tag split[-1].tag&end[-1].tag split[0].common&left_width
    start[0].word&split[0].word split[-1].word&split[0].common split[0].tag&split[1].tag
    split[0].common&end[-1].word
    """,
)
TAG = Templates(
    "tag",
    """
    start[0].word start[0].class start[0].shape start[0].suffix2 start[0].suffix3 start[0].tag&start[0].rival
    start[-1].word start[1].word start[-1].tag start[1].tag start[0].word&start[1].tag
    start[-1].tag&start[0].word
    """,
)
# The power of the skeleton's rule probabilities, which with the pruner's odds are a tree's starting weight.
RULE_POWER = 0.7


class EdgeFeatures:
    """An edge's score is its `base` and the weights at its features' places in a table of `size`."""

    def __init__(self, forest: Hypergraph, surface: Surface, skeleton: Skeleton, size: int) -> None:
        self.forest = forest
        rule, head = forest.rule, forest.head
        shift = surface.firsts[owners(forest.roots)]
        start, end, width = forest.start + shift, forest.end + shift, width_class(forest.end - forest.start)
        probability, stay = skeleton.layered
        prior = np.where(
            rule == STAY, stay[forest.symbol[head]], np.where(rule == WORD, 1, probability[rule])
        )
        with np.errstate(divide="ignore"):
            self.base: Floats = np.log(forest.weight, dtype=float) + RULE_POWER * np.log(prior, dtype=float)

        words = np.flatnonzero(rule == WORD)
        binary = np.flatnonzero((rule >= 0) & (forest.right >= 0))
        unary = np.flatnonzero((rule >= 0) & (forest.right < 0))
        # A label's features are shared by all the edges that put it on one span.
        self.labelled = np.flatnonzero(rule >= 0)
        self.nodes = np.flatnonzero(np.bincount(head[self.labelled], minlength=len(start)))

        def over(nodes: np.ndarray) -> list[np.ndarray]:
            return [start[nodes], end[nodes], width[nodes]]

        left, right = forest.left[binary], forest.right[binary]
        split = start[left], end[right], width[head[binary]], end[left], width[left], width[right]
        self.spans = surface.places(SPAN, size, forest.symbol[self.nodes], *over(self.nodes))
        self.groups: list[tuple[np.ndarray, Ints]] = [
            (words, surface.places(TAG, size, forest.symbol[head[words]], start[head[words]])),
            (unary, surface.places(UNARY, size, rule[unary], *over(head[unary]))),
            (binary, surface.places(BINARY, size, rule[binary], *split)),
        ]

    def scores(self, weights: Singles) -> Floats:
        scores, by_node = self.base.copy(), np.zeros(len(self.forest.symbol))
        by_node[self.nodes] = sum_weights(weights, self.spans)
        scores[self.labelled] += by_node[self.forest.head[self.labelled]]
        for edges, places in self.groups:
            scores[edges] += sum_weights(weights, places)
        return scores

    def add_gradient(self, gradient: Singles, slopes: Floats) -> None:
        """From a loss's slope in each edge's score."""
        by_node = np.bincount(self.forest.head[self.labelled], slopes[self.labelled], len(self.forest.symbol))
        spread_slopes(gradient, self.spans, by_node[self.nodes].astype(float))
        for edges, places in self.groups:
            spread_slopes(gradient, places, slopes[edges])
