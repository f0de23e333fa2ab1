"""What every kind of dense scores answers."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.arrays import Seed, seed_number
from fastpcfg.dense import batches
from fastpcfg.dense.semirings import LOG
from fastpcfg.dense.trees import Chooser, NodeTable, TreeBatch, Values, choose_at_random, node_table
from fastpcfg.errors import FastpcfgError
from fastpcfg.parallel import ordered_map

Job = TypeVar("Job")
Result = TypeVar("Result")
# For each array of scores, and then for a grammar's spans: an array of its shape, or None for zeros.
Directions = Sequence[np.ndarray | None]

# The log of zero and a sum of huge negative scores are both meant to be -inf.
quietly = partial(np.errstate, divide="ignore", over="ignore", under="ignore")


class InsidePass(NamedTuple):
    """`gradients(weights)` gives, for each array of scores, the gradient of `weights @ log_partition`."""

    log_partition: np.ndarray
    gradients: Callable[[np.ndarray], list[np.ndarray]]


class DenseScores(ABC):
    """A distribution over the binary trees of each sentence, whose scores are sums of the arrays' entries."""

    def __init__(
        self, arrays: Sequence[np.ndarray], lengths: ArrayLike | None, threads: int, span_bytes: int
    ) -> None:
        self._arrays = tuple(arrays)
        self._batch, self._words = arrays[0].shape[:2]
        self._lengths = batches.checked_lengths(lengths, self._batch, self._words, span_bytes)
        self._threads = threads
        self._dtype = batches.result_type(*arrays)

    @abstractmethod
    def log_partition(self) -> np.ndarray:
        """For each sentence, the log of the sum over its trees."""

    @abstractmethod
    def inside(self) -> InsidePass:
        """The log partitions, with the charts kept for a gradient."""

    @abstractmethod
    def marginals(self) -> tuple[np.ndarray, ...]: ...

    @abstractmethod
    def covariances(self, directions: Directions, weights: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The derivatives, along `directions`, of the log partitions and of `inside().gradients(weights)`.

        A direction may have a batch axis that its array lacks.
        """

    @abstractmethod
    def best(self) -> TreeBatch[np.ndarray]: ...

    @abstractmethod
    def _entropy(self, index: int) -> float: ...

    @abstractmethod
    def _draw(self, index: int, nodes: np.ndarray, choose: Chooser) -> None:
        """Fills `nodes[draw]` with trees of one sentence, chosen by the sums of their parts."""

    @abstractmethod
    def _label_ranges(self) -> tuple[range, range]:
        """The labels of phrases, and those of words."""

    @abstractmethod
    def _node_scores(
        self, arrays: Sequence[Values], table: NodeTable, sum_ranks: Callable[[Values], Values]
    ) -> Values:
        """What each node adds to its tree's score."""

    def entropy(self) -> np.ndarray:
        """For each sentence, the entropy of its trees in nats."""
        return np.array(list(self._map(self._entropy, range(self._batch))), self._dtype)

    def entropy_gradients(self, weights: np.ndarray) -> list[np.ndarray]:
        """For each array of scores, the gradient of `weights @ entropy()`."""
        directions = [-np.maximum(array, -batches.GREATEST_SCORE, dtype=float) for array in self._arrays]
        return self.covariances(directions, weights)[1]

    def sample(self, count: int = 1, seed: Seed = None) -> list[TreeBatch[np.ndarray]]:
        """`count` batches of trees, each tree drawn with its probability."""
        nodes = self.sample_nodes(count, seed)
        return list(map(TreeBatch, self.score(nodes), nodes))

    def sample_nodes(self, count: int, seed: Seed) -> np.ndarray:
        """The nodes of `sample`, as one array [draw, sentence, node, 3]."""
        if operator.index(count) < 0:
            raise FastpcfgError(f"count must be at least 0, not {count}")
        nodes = self._no_trees(count)
        # Each sentence has a stream of its own, so that threads change nothing.
        seeds = np.random.default_rng(seed_number(seed)).integers(2**63, size=(self._batch,))

        def draw(index: int) -> None:
            self._draw(index, nodes[:, index], partial(choose_at_random, np.random.default_rng(seeds[index])))

        list(self._map(draw, range(self._batch)))
        return nodes

    def score(self, nodes: ArrayLike) -> np.ndarray:
        """The log score of each tree in `nodes[..., sentence, node, 3]`, or -inf for rows of -1."""
        with quietly():
            arrays: list[np.ndarray] = [np.asarray(array, self._dtype) for array in self._arrays]
            return self.score_in(arrays, nodes, lambda scores: LOG.total(scores, -1))

    def score_in(
        self, arrays: Sequence[Values], nodes: ArrayLike, sum_ranks: Callable[[Values], Values]
    ) -> Values:
        """`score`, read from NumPy arrays or tensors that are laid out like this object's."""
        table = node_table(nodes, self._lengths, self._words, *self._label_ranges())
        scores = self._node_scores(arrays, table, sum_ranks).sum(-1)
        scores[~table.used.any(-1)] = -np.inf
        return scores

    def _checked_weights(self, values: ArrayLike) -> np.ndarray:
        weights = np.array(values, float)
        if weights.shape != (self._batch,):
            raise batches.wrong_shape("weights", weights, f"({self._batch},), one for each sentence")
        return weights

    def _zeros(self, shape: tuple[int, ...]) -> np.ndarray:
        return np.zeros(shape, self._dtype)

    def _no_trees(self, *draws: int) -> np.ndarray:
        return np.full((*draws, self._batch, max(2 * self._words - 1, 0), 3), -1, np.int32)

    def _map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        def run(job: Job) -> Result:
            with quietly():
                return function(job)

        jobs = list(jobs)
        return ordered_map(run, jobs, min(self._threads, max(len(jobs), 1)))


def entropy_of(scores: Sequence[np.ndarray], marginals: Sequence[Any]) -> float:
    """One sentence's log partition less its expected score. `marginals` are for a batch of that one."""
    (total,), *counts = marginals
    expected = sum(array[count[0] > 0] @ count[count > 0] for array, count in zip(scores, counts))
    return max(total - expected, 0.0)


def picked(array: Values, places: tuple[np.ndarray, ...], used: np.ndarray) -> Values:
    """`array[places]`, with zeros where not `used`."""
    scores = array[tuple(np.where(used, place, 0) for place in places)]
    scores[~used] = 0
    return scores
