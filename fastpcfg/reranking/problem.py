"""What every learner starts from: one feature matrix, and how wrong each tree is."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from fastpcfg.arrays import Floats, Ints, ints, ranges
from fastpcfg.parallel import Progress
from fastpcfg.parsing.parse import Parse
from fastpcfg.reranking.feature_table import FeatureTable
from fastpcfg.reranking.features import FeatureFunction, FeatureMatrix, feature_matrix, per_list
from fastpcfg.reranking.oracle import bracket_errors, paired
from fastpcfg.reranking.reranker import BATCH_LISTS
from fastpcfg.reranking.symbols import RESERVED, Symbols, form_names, word_name
from fastpcfg.training.privacy import is_private, name_filter
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import Tree

# A word is known, and a feature kept, if it is in so many sentences, or tells so many lists' trees apart.
# A treebank of under 200 trees cannot afford that.
LEAST_SENTENCES = 3
# A form must be that of so many words, which also keeps any one of them from being spelled out.
FORM_WORDS = 20


@dataclass(frozen=True)
class Problem:
    """The matrix is `values @ members`, and row f of `rows` spells feature f in terms of `names`."""

    sizes: Ints
    base: Floats
    errors: Floats  # each tree's wrong brackets, less those of the best tree in its list
    values: csr_array
    members: csr_array
    rows: Ints
    names: list[str]

    @classmethod
    def from_lists(
        cls,
        gold: Sequence[Tree],
        lists: Iterable[Sequence[Parse]],
        heads: HeadRules,
        functions: dict[str, FeatureFunction],
        progress: Progress,
    ) -> Self:
        """Leaves out the lists whose trees are all equally good."""
        least_count = min(LEAST_SENTENCES, 1 + len(gold) // 100)
        admits = name_filter({str(token) for tree in gold for token in tree.leaves()})
        symbols = Symbols(RESERVED + _known_words(gold, least_count), heads, admits)
        table, parts = FeatureTable(), []
        errors: list[int] = []
        stream = paired(gold, lists)
        while batch := list(islice(stream, BATCH_LISTS)):
            useful = []
            for number, tree, given in batch:
                parses = [parse for parse in given if parse.tree is not None]
                wrong = bracket_errors(tree, [parse.tree for parse in parses if parse.tree], number)
                if wrong and max(wrong) > (least := min(wrong)):
                    useful.append(parses)
                    errors += [count - least for count in wrong]
            parts.append(feature_matrix(useful, symbols, table, functions))
            progress("finding features", batch[-1][0], len(gold))
        matrix = FeatureMatrix.stacked(parts)
        del parts
        kept = np.bincount(matrix.feature, minlength=table.size) >= least_count
        chosen = kept[matrix.feature]
        owner, feature = matrix.owner[chosen], ints(kept.cumsum() - 1)[matrix.feature[chosen]]
        values = csr_array((matrix.value, (matrix.tree, matrix.pattern)), (len(errors), matrix.patterns))
        members = csr_array(
            (np.ones(len(owner), np.float32), (owner, feature)), (matrix.patterns, kept.sum())
        )
        return cls(
            matrix.sizes,
            matrix.base,
            np.array(errors, float),
            values,
            members,
            table.rows()[kept],
            symbols.names,
        )

    @cached_property
    def starts(self) -> Ints:
        return ints(self.sizes.cumsum() - self.sizes)

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray, Floats]:
        """Of each two trees in a list that differ in errors: the better, the worse, and the gap."""
        trees, stops = np.arange(len(self.errors)), self.sizes.cumsum().repeat(self.sizes)
        one, other = trees.repeat(stops - trees - 1), ranges(trees + 1, stops)
        gaps = self.errors[other] - self.errors[one]
        one, other, gaps = (column[gaps != 0] for column in (one, other, gaps))
        return np.where(gaps > 0, one, other), np.where(gaps > 0, other, one), np.abs(gaps)

    def spread(self, reduction: np.ufunc, by_tree: np.ndarray) -> np.ndarray:
        return per_list(reduction, by_tree, self.sizes)

    def scores(self, weights: Floats) -> Floats:
        """The last weights are those of the base scores."""
        own, base = np.split(weights, [len(self.rows)])
        return self.values @ (self.members @ own.astype(np.float32)) + self.base @ base

    def gradient(self, slopes: Floats) -> Floats:
        """Of the weights, given that of the scores."""
        return np.append((slopes.astype(np.float32) @ self.values) @ self.members, slopes @ self.base)


def _known_words(gold: Sequence[Tree], least_count: int) -> list[str]:
    tokens = Counter(token for tree in gold for token in set(tree.leaves()))
    private = {word_name(token) for token in tokens if is_private(str(token))}
    words: Counter[str] = Counter()
    for token, count in tokens.items():
        words[word_name(token)] += count
    forms = Counter(form for token in tokens if word_name(token) not in private for form in form_names(token))
    known = [word for word, count in words.items() if count >= least_count and word not in private]
    return sorted(known + [form for form, count in forms.items() if count >= FORM_WORDS])
