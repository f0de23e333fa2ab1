"""The feature matrix of some lists of parses: the built-in features, and the user's own."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastpcfg import limits
from fastpcfg.arrays import Floats, Ints, Singles, ints
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.parsing.parse import Parse
from fastpcfg.reranking.feature_table import FeatureTable
from fastpcfg.reranking.symbols import UNKNOWN, Symbols
from fastpcfg.reranking.tree_features import extract
from fastpcfg.trees.tree import Tree

# Gives a tree a number, the names of the features that it has, or a mapping from names to numbers.
FeatureFunction = Callable[[Tree], float | str | Iterable[Any] | Mapping[Any, float] | None]
CUSTOM = 0
# What every tree has, beside its features. The second is less the more its brackets are its rivals' too.
BASE_SCORES = ["the parser's score", "expected wrong brackets, by the parser's scores"]
# Parsers are too sure of themselves.
TEMPERING = 0.7


class FeatureMatrix(NamedTuple):
    """Trees by features, as the product of trees by patterns and patterns by features.

    Pattern `pattern[i]` has `value[i]` in `tree[i]`, and pattern `owner[j]` holds `feature[j]`. A feature
    is in one pattern of a list at most. Values and `base` scores are relative to the list's first tree.
    """

    sizes: Ints
    base: Floats
    brackets: NDArray[np.uint64]  # equal for the trees of a list that differ only in tags or words
    patterns: int
    tree: Ints
    pattern: Ints
    value: Singles
    owner: Ints
    feature: Ints

    def times(self, weights: NDArray[Any]) -> Floats:
        by_pattern = np.bincount(self.owner, weights[self.feature], self.patterns)
        return np.bincount(self.tree, self.value * by_pattern[self.pattern], len(self.base)).astype(float)

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        trees = np.cumsum([0] + [len(part.base) for part in parts]).tolist()
        patterns = np.cumsum([0] + [part.patterns for part in parts]).tolist()

        def joined(name: str, shifts: Sequence[int] = (0,) * len(parts)) -> Any:
            return np.concatenate([getattr(part, name) + shift for part, shift in zip(parts, shifts)])

        return cls(
            joined("sizes"),
            joined("base"),
            np.concatenate([part.brackets for part in parts]),
            patterns[-1],
            joined("tree", trees),
            joined("pattern", patterns),
            joined("value"),
            joined("owner", patterns),
            joined("feature"),
        )


def by_name(
    functions: Iterable[FeatureFunction] | Mapping[str, FeatureFunction],
) -> dict[str, FeatureFunction]:
    """A model file knows a function by its name alone."""
    if isinstance(functions, Mapping):
        named = list(functions.items())
    else:
        given = [functions] if callable(functions) else functions
        named = [(getattr(function, "__name__", "<lambda>"), function) for function in given]
    if not all(callable(function) and isinstance(name, str) for name, function in named):
        raise FastpcfgError("features must be a list of functions, or a dict from names to functions")
    if len(dict(named)) < len(named) or "<lambda>" in dict(named):
        raise FastpcfgError(
            "each feature function needs a name of its own; pass a dict from names to functions"
        )
    return dict(named)


def feature_matrix(
    lists: Sequence[Sequence[Parse]],
    symbols: Symbols,
    table: FeatureTable,
    functions: dict[str, FeatureFunction],
) -> FeatureMatrix:
    """Each parse must have a tree."""
    sizes = ints([len(parses) for parses in lists])
    if sizes.max(initial=0) > limits.RERANKED_TREES:
        raise LimitError(f"a list has {sizes.max():,} trees, and the limit is {limits.RERANKED_TREES:,}")
    trees: list[list[Any]] = [[parse.tree for parse in parses] for parses in lists]
    scores = np.array([score for parses in lists for score in _base_scores(parses)], float)
    shares = np.exp(TEMPERING * (scores - per_list(np.maximum, scores, sizes)))
    shares /= per_list(np.add, shares, sizes)
    brackets, dissent, patterns, (tree, pattern, value), (owner, feature) = extract(
        trees, shares, symbols, table
    )
    if own := list(_custom_features(trees, symbols, table, functions)):
        numbers = np.arange(patterns, patterns + len(own))
        columns, places, values = zip(*own)
        tree, value = np.concatenate([tree, *places]), np.concatenate([value, *values])
        pattern = np.append(pattern, numbers.repeat(list(map(len, places))))
        owner, feature, patterns = np.append(owner, numbers), np.append(feature, columns), patterns + len(own)
    base = np.column_stack([scores, dissent])
    return FeatureMatrix(
        sizes,
        base,
        brackets,
        patterns,
        ints(tree),
        ints(pattern),
        value.astype(np.float32),
        ints(owner),
        ints(feature),
    )


def per_list(reduction: np.ufunc, by_tree: NDArray[Any], sizes: Ints) -> NDArray[Any]:
    """For each tree, the sum, the maximum or the like over its list."""
    sizes = sizes[sizes > 0]
    return reduction.reduceat(by_tree, sizes.cumsum() - sizes).repeat(sizes)


def _base_scores(parses: Sequence[Parse]) -> list[float]:
    """A list that lacks scores has only its order to go by."""
    scores = [parse.logprob - parses[0].logprob for parse in parses]
    return scores if math.isfinite(sum(scores)) else [-math.log1p(rank) for rank in range(len(parses))]


def _custom_features(
    lists: list[list[Tree]], symbols: Symbols, table: FeatureTable, functions: dict[str, FeatureFunction]
) -> Iterator[tuple[int, NDArray[np.intp], Floats]]:
    """For each list and feature: its number, the trees that differ from the first, and by how much."""
    first = 0
    for trees in lists if functions else ():
        found: dict[str, list[float]] = {}
        for at, tree in enumerate(trees if len(trees) > 1 else ()):
            for name, function in functions.items():
                for key, value in _values(name, function(tree)):
                    if key not in found:
                        found[key] = [0.0] * len(trees)
                    found[key][at] += value
        for key, values in found.items():
            if max(values) > min(values) and (symbol := symbols.custom(key)) != UNKNOWN:
                number, changes = (
                    table.number((CUSTOM, symbol), symbols.growing),
                    np.subtract(values, values[0]),
                )
                if number >= 0:
                    yield number, first + changes.nonzero()[0], changes[changes != 0]
        first += len(trees)


def _values(name: str, result: Any) -> Iterator[tuple[str, float]]:
    if isinstance(result, Mapping):
        pairs = [(f"{name}: {key}", value) for key, value in result.items()]
    elif isinstance(result, str):
        pairs = [(f"{name}: {result}", 1)]
    elif isinstance(result, Iterable):
        pairs = [(f"{name}: {key}", 1) for key in result]
    else:
        pairs = [] if result is None else [(f"{name}:", result)]
    for key, value in pairs:
        if not (isinstance(value, Real | np.bool_) and abs(float(value)) < 1e30):
            raise FastpcfgError(f"the feature function {name} gave {value!r}, which is not a finite number")
        yield key, float(value)
