"""Minimum-risk decoding: the tree whose brackets are most likely right (Goodman 1996)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastpcfg.arrays import Floats
from fastpcfg.kernels import span_chart
from fastpcfg.parsing.sentence import Label
from fastpcfg.trees.tree import CLOSE, LEAF, Tree, from_codes


class Posteriors(NamedTuple):
    """A chart's answers. Without `spans`, brackets count by their labels."""

    labels: Sequence[Label]
    marginals: Floats
    tags: list[dict[Label, float]]
    spans: Floats | None


def minimum_risk_tree(best: Tree, chart: Posteriors, threshold: float, tags_every_word: bool) -> Tree:
    tokens, labelled = best.leaves(), chart.spans is None
    tags = [max(tags, key=tags.__getitem__, default=None) for tags in chart.tags]
    length, ids = len(tokens), {label: index for index, label in enumerate(chart.labels)}
    posterior, root = chart.marginals.copy(), ids[best.label]

    # The root, and a treebank's tags, are there whatever the threshold.
    posterior[0, length, root] = 0
    fixed: dict[tuple[int, int], list[int]] = {}
    if tags_every_word:
        for start, posteriors in enumerate(chart.tags):
            for tag, share in posteriors.items():
                posterior[start, start + 1, ids[tag]] -= share
            fixed[start, start + 1] = [ids[tags[start]]]
    if chart.spans is None:
        gains = np.where(posterior > max(threshold, 1e-12), posterior - threshold, 0).sum(axis=2)
    else:
        spans = np.minimum(chart.spans, posterior.sum(axis=2))
        gains = np.where(spans > max(threshold, 1e-12), spans - threshold, 0)

    # Marginals do not say which label of a unary chain is on top, so the best tree's order is followed.
    height = {span: place for place, span in enumerate(best.spans())}

    def chain(start: int, end: int) -> list[int]:
        here = posterior[start, end]
        found = (here > max(threshold, 1e-12)).nonzero()[0].tolist() if labelled else [int(here.argmax())]

        def place(label: int) -> tuple[bool, int]:
            name = chart.labels[label]
            return end - start == 1 and name == tags[start], height.get((name, start, end), len(height))

        return sorted(found if gains[start, end] else [], key=place) + fixed.get((start, end), [])

    return from_codes(np.array([root, *_codes(gains, chain), CLOSE], np.int32), list(chart.labels), tokens)


def _codes(gains: Floats, chain: Callable[[int, int], list[int]]) -> list[int]:
    """The tree codes of the bracketing with the greatest gain; `chain` gives each span's labels."""
    _, splits = span_chart.best_splits(np.ascontiguousarray(gains[:-1, 1:]))
    codes: list[int] = []
    pending: list[Any] = [(0, len(gains) - 1)]
    while pending:
        item = pending.pop()
        if item == CLOSE:
            codes.append(CLOSE)
            continue
        start, end = item
        labels = chain(start, end)
        codes += labels
        pending += [CLOSE] * len(labels)
        if end - start == 1:
            codes.append(LEAF)
        else:
            split = int(splits[start, end - 1]) + 1
            pending += [(split, end), (start, split)]
    return codes
