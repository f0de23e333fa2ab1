"""Distributions over trees, with the methods of `fastpcfg.dense` on tensors."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from fastpcfg.arrays import Seed
from fastpcfg.dense import (
    LowRankMarginals,
    LowRankScores,
    RuleMarginals,
    RuleScores,
    SpanMarginals,
    SpanScores,
    TreeBatch,
)
from fastpcfg.dense.scores import DenseScores
from fastpcfg.errors import FastpcfgError
from fastpcfg.torch.functions import ExpectedCounts, LogPartition, TreeEntropy, as_array, uncompiled

Scores = TypeVar("Scores", bound=DenseScores)
Integers = Tensor | ArrayLike


class TreeDistribution(Generic[Scores]):
    """Results are on the first tensor's device. They are float64 if any tensor is, and else float32."""

    @uncompiled
    def __init__(
        self, kind: Callable[..., Scores], tensors: dict[str, Tensor], lengths: Integers | None
    ) -> None:
        for name, tensor in tensors.items():
            if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
                found = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
                raise FastpcfgError(f"{name} must be a tensor of floating-point log scores, not {found}")
        self._device = next(iter(tensors.values())).device
        dtype = (
            torch.float64
            if any(tensor.dtype == torch.float64 for tensor in tensors.values())
            else torch.float32
        )
        # Autograd takes gradients back through this, to each tensor's own device and type.
        self._tensors = [tensor.cpu().to(dtype) for tensor in tensors.values()]
        self._read = partial(_read, kind, copy(_on_host(lengths)))
        self._scores = self._read(self._tensors)

    @uncompiled
    def log_partition(self) -> Tensor:
        """For each sentence, the log of the sum over its trees."""
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in self._tensors):
            return LogPartition.apply(self._read, *self._tensors).to(self._device)
        return torch.from_numpy(self._scores.log_partition()).to(self._device)

    def entropy(self) -> Tensor:
        """For each sentence, the entropy of its trees in nats."""
        return self._entropy()

    @uncompiled
    def best(self) -> TreeBatch[Tensor]:
        """The tree with the greatest score."""
        return self._trees(self._scores.best().nodes)

    @uncompiled
    def sample(self, count: int = 1, seed: Seed = None) -> list[TreeBatch[Tensor]]:
        """`count` batches of trees, each drawn with its probability. The default seed comes from PyTorch."""
        seed = int(torch.randint(2**62, (), device="cpu")) if seed is None else seed
        return list(map(TreeBatch, *self._trees(self._scores.sample_nodes(count, seed))))

    @uncompiled
    def score(self, nodes: Integers) -> Tensor:
        """The log score of each tree in `nodes[..., sentence, node, 3]`, or -inf for rows of -1."""
        return self._scores.score_in(self._tensors, _on_host(nodes), _sum_ranks).to(self._device)

    def _trees(self, nodes: np.ndarray) -> TreeBatch[Tensor]:
        return TreeBatch(self.score(nodes), torch.from_numpy(nodes).long().to(self._device))

    @uncompiled
    def _marginals(self) -> list[Tensor]:
        return [field.to(self._device) for field in ExpectedCounts.apply(self._read, *self._tensors)]

    @uncompiled
    def _entropy(self, **options: bool) -> Tensor:
        return TreeEntropy.apply(self._read, options, *self._tensors).to(self._device)


class SpanDistribution(TreeDistribution[SpanScores]):
    """A tree CRF, with `scores[batch, first word, last word, label]`."""

    def __init__(self, scores: Tensor, lengths: Integers | None = None) -> None:
        super().__init__(SpanScores, {"scores": scores}, lengths)

    def marginals(self) -> SpanMarginals[Tensor]:
        """The log partition, and the probability of each labelled span."""
        return SpanMarginals(*self._marginals())


class RuleDistribution(TreeDistribution[RuleScores]):
    """The trees of a grammar, with tensors laid out as for `fastpcfg.dense.RuleScores`."""

    def __init__(self, terms: Tensor, rules: Tensor, roots: Tensor, lengths: Integers | None = None) -> None:
        super().__init__(RuleScores, {"terms": terms, "rules": rules, "roots": roots}, lengths)

    def marginals(self) -> RuleMarginals[Tensor]:
        """The log partition, each sentence's expected counts, and the probability of each labelled span."""
        return RuleMarginals(*self._marginals())

    @uncompiled
    def mbr(self) -> TreeBatch[Tensor]:
        """The tree with the most correct spans in expectation."""
        return self._trees(self._scores.mbr().nodes)


class LowRankDistribution(TreeDistribution[LowRankScores]):
    """The trees of a low-rank grammar, with tensors laid out as for `fastpcfg.dense.LowRankScores`."""

    def __init__(
        self,
        terms: Tensor,
        parents: Tensor,
        lefts: Tensor,
        rights: Tensor,
        roots: Tensor,
        lengths: Integers | None = None,
    ) -> None:
        tensors = {"terms": terms, "parents": parents, "lefts": lefts, "rights": rights, "roots": roots}
        super().__init__(LowRankScores, tensors, lengths)

    def marginals(self) -> LowRankMarginals[Tensor]:
        """The log partition, each sentence's expected counts, and the probability of each labelled span."""
        return LowRankMarginals(*self._marginals())

    @uncompiled
    def mbr(self) -> TreeBatch[Tensor]:
        """The tree with the most correct spans in expectation."""
        return self._trees(self._scores.mbr().nodes)

    @uncompiled
    def best(self, *, ranks: bool = False) -> TreeBatch[Tensor]:
        """The best tree, or with `ranks` that of the best derivation, which has one rank at each node."""
        return self._trees(self._scores.best(ranks=ranks).nodes)

    def entropy(self, *, ranks: bool = False) -> Tensor:
        """The entropy of the trees, or with `ranks` of the derivations."""
        return self._entropy(ranks=ranks)


def span_log_partition(scores: Tensor, lengths: Integers | None = None) -> Tensor:
    """For each sentence, the log of the sum over the trees of a `SpanDistribution`."""
    return SpanDistribution(scores, lengths).log_partition()


def rule_log_partition(
    terms: Tensor, rules: Tensor, roots: Tensor, lengths: Integers | None = None
) -> Tensor:
    """For each sentence, the log of the sum over the trees of a `RuleDistribution`."""
    return RuleDistribution(terms, rules, roots, lengths).log_partition()


def low_rank_log_partition(
    terms: Tensor,
    parents: Tensor,
    lefts: Tensor,
    rights: Tensor,
    roots: Tensor,
    lengths: Integers | None = None,
) -> Tensor:
    """For each sentence, the log of the sum over the trees of a `LowRankDistribution`."""
    return LowRankDistribution(terms, parents, lefts, rights, roots, lengths).log_partition()


def _read(kind: Callable[..., Scores], lengths: ArrayLike | None, tensors: Sequence[Tensor]) -> Scores:
    return kind(*map(as_array, tensors), lengths, torch.get_num_threads())


def _on_host(integers: Any) -> Any:
    return as_array(integers) if isinstance(integers, Tensor) else integers


def _sum_ranks(scores: Tensor) -> Tensor:
    """A log-sum-exp whose gradient is 0, and not NaN, where all its terms are -inf."""
    forbidden = scores.isneginf().all(-1)
    return scores.masked_fill(forbidden[..., None], 0).logsumexp(-1).masked_fill(forbidden, -torch.inf)
