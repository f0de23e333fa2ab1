"""A weight for each feature, and the order that they give a list of parses."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from fastpcfg.arrays import Floats, Ints, Singles, ints
from fastpcfg.errors import FastpcfgError
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.model_file import Stored
from fastpcfg.parsing.parse import Parse
from fastpcfg.reranking.feature_table import WIDTH, FeatureTable
from fastpcfg.reranking.features import BASE_SCORES, FeatureFunction, by_name, feature_matrix
from fastpcfg.reranking.symbols import RESERVED, Symbols
from fastpcfg.reranking.tree_features import TEMPLATES
from fastpcfg.trees.heads import HeadRules

Functions = Iterable[FeatureFunction] | Mapping[str, FeatureFunction]
BATCH_LISTS = 128


class Reranker(Stored):
    """A tree's score is its BASE_SCORES times `base_weights`, and the weight of each feature that it has.

    Row f of `rows` is feature f's template and symbols. Of the user's `functions`, a file keeps the names.
    """

    kind = "reranker"

    def __init__(
        self,
        symbols: Symbols,
        rows: Ints,
        weights: Singles,
        base_weights: Floats,
        functions: Mapping[str, FeatureFunction | None],
    ) -> None:
        self.symbols, self.rows, self.weights = symbols, rows, weights
        self.base_weights, self.functions = base_weights, dict(functions)

    def __reduce__(self) -> tuple[object, ...]:
        symbols = Symbols(self.symbols.names, self.symbols.heads)
        return type(self), (symbols, self.rows, self.weights, self.base_weights, self.functions)

    @cached_property
    def _table(self) -> FeatureTable:
        return FeatureTable(self.rows)

    def with_features(self, functions: Functions) -> Self:
        """This reranker, with the functions that it was trained with."""
        given = by_name(functions)
        if others := sorted(given.keys() - self.functions.keys()):
            raise FastpcfgError(f"the reranker was not trained with a feature function named {others[0]}")
        return type(self)(self.symbols, self.rows, self.weights, self.base_weights, self.functions | given)

    def given_functions(self) -> dict[str, FeatureFunction]:
        given = {name: function for name, function in self.functions.items() if function is not None}
        if missing := [name for name in self.functions if name not in given]:
            raise FastpcfgError(
                f"the reranker was trained with the feature function {missing[0]}, and a model file holds no "
                f"code: pass features=[{missing[0]}] when loading it, or --feature FILE.py:{missing[0]}"
            )
        return given

    def rerank(self, lists: Iterable[Iterable[Parse]]) -> Iterator[list[Parse]]:
        """Each list anew, the best first, with each `logprob` that of a softmax over the list's scores."""
        stream = map(list, lists)
        while batch := list(islice(stream, BATCH_LISTS)):
            yield from self.order(batch)

    def choose(self, lists: Iterable[Iterable[Parse]]) -> Iterator[Parse]:
        """The first parse that `rerank` gives for each list."""
        return (
            parses[0] if parses else Parse([], error="its list is empty") for parses in self.rerank(lists)
        )

    def order(self, lists: Sequence[list[Parse]], most: int | None = None) -> list[list[Parse]]:
        """As `rerank`, for one batch, and with no more than `most` parses of each list."""
        usable = [[parse for parse in parses if parse.tree is not None] for parses in lists]
        matrix = feature_matrix(usable, self.symbols, self._table, self.given_functions())
        scores = matrix.times(self.weights) + (matrix.base * self.base_weights).sum(1)
        # Training counts only brackets, so trees with the same ones stay in the parser's order.
        groups = matrix.brackets, np.arange(len(lists)).repeat(matrix.sizes)
        scores[np.lexsort(groups)] = scores[np.lexsort((-scores, *groups))]
        return [
            _ordered(parses, own, most) if _is_a_choice(parses) else parses or given
            for given, parses, own in zip(lists, usable, np.split(scores, matrix.sizes.cumsum()))
        ]

    def heaviest(self, count: int = 20) -> list[tuple[str, float]]:
        """The features with the greatest weights, for or against a tree."""
        order = np.argsort(-np.abs(self.weights), kind="stable")[: max(count, 0)]
        names = self.symbols.names
        return [
            (TEMPLATES[template].format(*[names[symbol] for symbol in symbols]), weight)
            for (template, *symbols), weight in zip(self.rows[order].tolist(), self.weights[order].tolist())
        ]

    def to_archive(self) -> Archive:
        meta = {
            "names": self.symbols.names,
            "heads": self.symbols.heads.text,
            "templates": TEMPLATES,
            "functions": list(self.functions),
        }
        rows: np.ndarray = self.rows.astype(_row_type(self.symbols.names))
        return Archive(meta, {"rows": rows, "weights": self.weights, "base_weights": self.base_weights})

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        names, base_weights = archive.strings("names"), archive.array("base_weights", float, len(BASE_SCORES))
        same = archive.strings("templates") == TEMPLATES and names[: len(RESERVED)] == RESERVED
        require(same, "its features are those of another release; train it again")
        rows = archive.array("rows", _row_type(names), None, WIDTH)
        fits = rows.max(initial=0) < len(names) and rows[:, 0].max(initial=0) < len(TEMPLATES)
        require(fits and np.abs(base_weights).max() < 1e30, "a feature is out of range")
        return cls(
            Symbols(names, HeadRules(archive.value("heads", str))),
            ints(rows),
            archive.array("weights", np.float32, len(rows)),
            base_weights,
            dict.fromkeys(archive.strings("functions")),
        )


def _row_type(names: list[str]) -> type:
    return np.uint16 if len(names) <= 1 << 16 else np.uint32


def _is_a_choice(parses: Sequence[Parse]) -> bool:
    """A lone tree that was glued from pieces keeps its score, and is no likelier for being alone."""
    return len(parses) > 1 or (bool(parses) and not parses[0].in_pieces and parses[0].logprob > -math.inf)


def _ordered(parses: Sequence[Parse], scores: Floats, most: int | None) -> list[Parse]:
    logprobs = (scores - np.logaddexp.reduce(scores)).tolist()
    order = np.argsort(-scores, kind="stable")[:most].tolist()
    return [replace(parses[at], logprob=logprobs[at]) for at in order]
