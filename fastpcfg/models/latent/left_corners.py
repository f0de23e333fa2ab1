"""The total weight of a latent grammar's trees, and what each of its phrases can start with."""

import numpy as np

from fastpcfg.arrays import Floats, Integers, Ints, Singles, owners
from fastpcfg.errors import DivergenceError
from fastpcfg.models.latent.grammar import zero_rows
from fastpcfg.models.latent.rule_rows import LANES, BinaryRows, RuleRows, Runs, StateItems, UnaryRows

NEWTON_STEPS = 100
# Newton's steps shrink quadratically, so what is left after one this small is below a float32's rounding.
LAST_STEP = 1e-7


class CornerEquations:
    """The unknowns are the totals of the states of phrases, over the trees that a binary rule tops."""

    def __init__(self, rows: RuleRows) -> None:
        self._rows, phrases, tags = rows, rows.phrases, rows.tags
        # [item of a phrase, state]: the weight of being that state, with a unary rule or none.
        self._is_phrase = phrases.of_states @ self._unary(rows.over_phrase, phrases) @ phrases.of_states
        self._is_tag = phrases.of_states @ self._unary(rows.over_tag, tags) @ tags.of_states
        # Each state of a tag takes some word.
        self._tag_totals = tags.of_states.sum(1)
        self._before_tag = self._kept(rows.tag_last, phrases, self._tag_totals)
        self._after_tag = self._kept(rows.tag_first, phrases, self._tag_totals)
        self._tag_before_tag = self._kept(rows.two_tags, tags, self._tag_totals)

    def solve(self) -> tuple[Singles, float]:
        """The left corners, and the root's total.

        [item of a phrase, state of a phrase or a tag] is the weight of all ways for the one to start with the
        other, summed over what comes after it.
        """
        rows, phrases, tags = self._rows, self._rows.phrases, self._rows.tags
        totals = self._totals()
        phrase_first = self._before_tag + self._kept(rows.two_phrases, phrases, totals)
        tag_first = self._tag_before_tag + self._other(rows.tag_first, tags, totals)
        parents = self._is_phrase @ _closure(phrase_first @ self._is_phrase)
        leaves = self._is_tag + parents @ (phrase_first @ self._is_tag + tag_first @ tags.of_states)
        corners = zero_rows(phrases.count, phrases.room + tags.room)
        corners[:, : phrases.states], corners[:, phrases.room :][:, : tags.states] = parents, leaves
        return corners, float(totals[rows.root])

    def _totals(self) -> Floats:
        """Of the items of phrases, by Newton's method.

        It finds the least solution from any point where the slopes have a closure. A trained grammar's totals
        are all but 1, so that is tried first.
        """
        rows, phrases = self._rows, self._rows.phrases
        linear, over_words = self._before_tag + self._after_tag, self._is_tag.sum(1)
        constant, identity = self._tag_before_tag @ self._tag_totals, np.eye(phrases.states)
        for guess in 1.0, 0.0:
            unknowns = np.full(phrases.states, guess)
            for _ in range(NEWTON_STEPS):
                totals = over_words + self._is_phrase @ unknowns
                by_left = linear + self._kept(rows.two_phrases, phrases, totals)
                slopes = (by_left + self._other(rows.two_phrases, phrases, totals)) @ self._is_phrase
                values = constant + by_left @ totals
                sides = np.column_stack((values - unknowns, np.ones(phrases.states)))
                try:
                    step, sizes = np.linalg.solve(identity - slopes, sides).T
                except np.linalg.LinAlgError:
                    break
                if not sizes.min() > 0:
                    break
                unknowns = np.where(values > 0, np.maximum(unknowns + step, 0), 0)
                if abs(step).max() < LAST_STEP:
                    return over_words + self._is_phrase @ unknowns
        raise DivergenceError("the total weight of the model's trees diverges, so they have no probabilities")

    def _unary(self, rows: UnaryRows, children: StateItems) -> Floats:
        return self._matrix(rows.by_block, rows.weights, rows.by_block.source, children)

    def _kept(self, rows: BinaryRows, children: StateItems, others: Floats) -> Floats:
        """[state, kept child]: the rules' weights, times the total of their other child."""
        weights = rows.weights * others[rows.by_group.source, None]
        return self._matrix(rows.by_block, weights, rows.groups.source[rows.group], children)

    def _other(self, rows: BinaryRows, children: StateItems, kept: Floats) -> Floats:
        weights = rows.weights * kept[rows.groups.source[rows.group], None]
        return self._matrix(rows.by_block, weights, rows.by_group.source, children)

    def _matrix(self, blocks: Runs, weights: Floats | Singles, child: Ints, children: StateItems) -> Floats:
        phrases = self._rows.phrases
        first: Integers = child.astype(np.intp) * phrases.room + blocks.target[owners(blocks.first)]
        cells = (first[:, None] + np.arange(LANES)).ravel()
        sums = np.asarray(np.bincount(cells, weights.ravel(), children.count * phrases.room), float)
        return sums.reshape(children.count, -1)[:, : phrases.states].T


def _closure(steps: Floats) -> Floats:
    """The sum of all powers. Unlike an inverse, squaring leaves no rounding error where there is no path."""
    total = np.eye(len(steps)) + steps
    while steps.sum(1).max() > 1e-8:
        steps = steps @ steps
        total += total @ steps
    return total
