"""All the trees of one sentence, whatever the kind of model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from fastpcfg import limits, trees
from fastpcfg.arrays import Floats, Seed, kernel_seed
from fastpcfg.errors import FastpcfgError, LimitError, UnsupportedError, megabytes
from fastpcfg.parsing.answers import Abilities, Answer
from fastpcfg.parsing.minimum_risk import Posteriors, minimum_risk_tree
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Label, Lattice, Token, Word
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.grammar.analysis.selection import RuleNames
    from fastpcfg.grammar.rules import Rule

Reordering = Callable[[Iterator[Parse]], Iterator[Parse]]


class Chart(ABC):
    """All the trees of one sentence. Each answer is worked out when it is first asked for.

    Past a limit, `error` says so, `logprob` is NaN, and the other calls raise LimitError.
    """

    # A subclass has `_name` for each call `name` that its model's abilities declare.
    tags_every_word = True

    def __init__(self, tokens: Sequence[Token], abilities: Abilities) -> None:
        self.tokens, self._abilities = tokens, abilities
        self._reorderings: list[Reordering] = []

    @property
    def labels(self) -> Sequence[Label]:
        """The names of the last axis of `marginals()`."""
        return ()

    @cached_property
    def logprob(self) -> float:
        """The log of the sum over the trees: -inf without any, and NaN past a limit."""
        try:
            return self.total()
        except (LimitError, MemoryError):
            return math.nan

    @cached_property
    def error(self) -> str | None:
        """None, or why there is no tree, or which limit the sentence is past."""
        try:
            return self._error()
        except (LimitError, MemoryError) as fault:
            return str(fault) or "out of memory"

    @abstractmethod
    def total(self) -> float:
        """As `logprob`, but past a limit it raises LimitError."""

    def kbest(self) -> Iterator[Parse]:
        """The distinct trees, lazily, best first."""
        self._abilities.check(Answer.KBEST)
        parses = self._kbest()
        for reorder in self._reorderings:
            parses = reorder(parses)
        return parses

    def reordered(self, reorder: Reordering) -> Self:
        """Passes `kbest` through the function from now on, for a decoder whose best tree is its own."""
        self._reorderings.append(reorder)
        return self

    def marginals(self) -> Floats:
        """The expected number of nodes by start, end and label, tags included."""
        self._abilities.check(Answer.MARGINALS)
        self._table_shape(len(self.labels))
        return self._kept_marginals

    @cached_property
    def _kept_marginals(self) -> Floats:
        table = self._marginals()
        table.setflags(write=False)
        return table

    def marginal(self, label: Label, start: int, end: int) -> float:
        """The expected number of nodes with this label over tokens[start:end]."""
        self._abilities.check(Answer.MARGINALS)
        if not 0 <= start <= end <= len(self.tokens):
            raise FastpcfgError(f"({start}, {end}) is not a span of the sentence's {len(self.tokens)} tokens")
        return self._marginal(self._label_ids[label], start, end) if label in self._label_ids else 0.0

    def span_posteriors(self) -> Floats:
        """The probability that each span is a constituent of any label, by start and end."""
        self._abilities.check(Answer.MARGINALS)
        self._table_shape(2)
        return self._span_posteriors()

    def tag_posteriors(self) -> list[dict[Label, float]]:
        """For each token, the probability of each label that stands directly and only over it."""
        self._abilities.check(Answer.TAG_POSTERIORS)
        return self._tag_posteriors()

    def tag_marginals(self) -> Floats:
        """`tag_posteriors` as an array by token and label."""
        self._abilities.check(Answer.TAG_POSTERIORS)
        return self._tag_marginals()

    def rule_marginals(self, rules: "RuleNames") -> Floats:
        """The expected number of nodes that are built by one of these rules, by start and end."""
        self._abilities.check(Answer.RULE_MARGINALS)
        self._table_shape(1)
        return self._rule_marginals(rules)

    def word_posteriors(self) -> list[dict[Word, float]]:
        """For each token, or each state that a lattice's arcs leave, the probability of each word there."""
        self._abilities.check(Answer.WORD_POSTERIORS)
        return self._word_posteriors()

    def mbr(self, threshold: float = 0.5, labelled: bool = True) -> Tree | None:
        """The tree with the greatest sum, over its brackets, of posterior minus threshold."""
        self._abilities.check(Answer.MARGINALS)
        if math.isnan(threshold):
            raise FastpcfgError("the threshold is NaN")
        self._table_shape(len(self.labels))
        if self._error():
            return None
        if isinstance(self.tokens, Lattice):
            raise UnsupportedError("minimum-risk decoding needs one sentence, not a lattice")
        best = next(self.kbest()).tree
        if best is None or not self.tokens:
            return best
        spans = None if labelled else self.span_posteriors()
        posteriors = Posteriors(self.labels, self.marginals(), self.tag_posteriors(), spans)
        return minimum_risk_tree(best, posteriors, threshold, self.tags_every_word)

    def count(self) -> int | float:
        """The exact number of trees, or math.inf."""
        self._abilities.check(Answer.COUNT)
        return self._count()

    def sample(self, count: int = 1, seed: Seed = None) -> list[Parse]:
        """Trees drawn independently from the posterior."""
        self._abilities.check(Answer.SAMPLE)
        if count < 0:
            raise FastpcfgError(f"cannot draw {count} trees")
        return self._sample(count, kernel_seed(seed))

    def entropy(self) -> float:
        """Of the posterior over trees, in nats."""
        self._abilities.check(Answer.ENTROPY)
        return self._entropy()

    def expected_counts(self) -> dict["Rule", float]:
        """How often each rule is used in a tree of the sentence, on average. Unused rules are left out."""
        self._abilities.check(Answer.RULE_COUNTS)
        return self._expected_counts()

    def draw(self) -> str:
        """A triangle of marginals with the best tree marked. Without a tree, the constituents found."""
        return trees.draw_chart(*self._picture())

    def svg(self) -> str:
        """The same as an SVG document."""
        return trees.chart_svg(*self._picture())

    def _repr_svg_(self) -> str | None:
        fits = 0 < len(self.tokens) <= limits.PICTURED_CHART_TOKENS
        return self.svg() if fits and Answer.MARGINALS in self._abilities.answers else None

    def _picture(self) -> tuple[Sequence[Token], Sequence[Label], Floats, Tree | None]:
        self._abilities.check(Answer.MARGINALS)
        trees.check_chart_size(self.tokens)
        if self._error():
            return self.tokens, self.labels, self._found(), None
        return self.tokens, self.labels, self.marginals(), next(self.kbest()).tree

    def __repr__(self) -> str:
        return f"<Chart of {len(self.tokens):,} tokens>"

    @cached_property
    def _label_ids(self) -> dict[Label, int]:
        return {label: index for index, label in enumerate(self.labels)}

    def _table_shape(self, columns: int) -> tuple[int, int, int]:
        """By start, end and column, if that fits in memory."""
        length, limit = len(self.tokens), self._abilities.chart_bytes
        if (size := 8 * (length + 1) ** 2 * columns) > limit:
            raise LimitError(
                f"a table of {columns:,} labels on all spans of {length:,} tokens takes {megabytes(size)}, "
                f"and the limit is {limit >> 20:,} MB"
            )
        return length + 1, length + 1, columns

    def _blank(self, columns: int) -> Floats:
        """Zeros by start, end and column."""
        return np.zeros(self._table_shape(columns))

    @abstractmethod
    def _error(self) -> str | None: ...

    def _marginal(self, label: int, start: int, end: int) -> float:
        return float(self.marginals()[start, end, label])

    def _found(self) -> Floats:
        """As `marginals`, with 1 for each constituent that could be built."""
        return self.marginals()

    def _tag_posteriors(self) -> list[dict[Label, float]]:
        """A subclass has this or `_tag_marginals`, and gets the other."""
        table = self._tag_marginals()
        used = np.flatnonzero(table.any(axis=0)).tolist()
        labels = [self.labels[column] for column in used]
        return [{label: p for label, p in zip(labels, row.tolist()) if p} for row in table[:, used]]

    def _tag_marginals(self) -> Floats:
        table = np.zeros((len(self.tokens), len(self.labels)))
        for row, posteriors in zip(table, self._tag_posteriors()):
            row[[self._label_ids[label] for label in posteriors]] = list(posteriors.values())
        return table

    def _kbest(self) -> Iterator[Parse]:
        raise NotImplementedError

    def _marginals(self) -> Floats:
        raise NotImplementedError

    def _span_posteriors(self) -> Floats:
        raise NotImplementedError

    def _rule_marginals(self, rules: "RuleNames") -> Floats:
        raise NotImplementedError

    def _word_posteriors(self) -> list[dict[Word, float]]:
        raise NotImplementedError

    def _count(self) -> int | float:
        raise NotImplementedError

    def _sample(self, count: int, seed: int) -> list[Parse]:
        raise NotImplementedError

    def _entropy(self) -> float:
        raise NotImplementedError

    def _expected_counts(self) -> dict["Rule", float]:
        raise NotImplementedError
