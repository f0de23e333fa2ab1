"""Best trees with spans that must, or must not, be constituents.

A required span is set between two marker tokens, and each symbol X gains the rule X -> open X close
with weight 1. Only trees with the constituent then derive the marked sentence, whatever the kernel.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from fastpcfg.arrays import Flags, Ints, ints
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.exact.failures import explain
from fastpcfg.exact.lexicon import Entry
from fastpcfg.exact.model import GrammarModel
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.limits import LABELS_ON_ONE_SPAN
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence, Span
from fastpcfg.parsing.spans import cell_spans, crossing
from fastpcfg.trees.tree import Tree, fold


@dataclass(frozen=True)
class Marker:
    opens: int  # a symbol, or NONE to close any


class Constrained:
    def __init__(self, model: GrammarModel) -> None:
        self.model = model
        self.marked = GrammarModel(
            _with_markers(model.grammar, model.visible), "grammar", model.labels, model.word_classes
        )
        self.symbols: dict[Hashable, list[int]] = {None: model.visible.tolist()}
        for symbol in self.symbols[None]:
            self.symbols.setdefault(model.labels[symbol], []).append(symbol)

    def parse(self, sentence: Sentence) -> Parse:
        for span in [*sentence.require, *sentence.forbid]:
            if _label(span) not in self.symbols:
                raise FastpcfgError(f"the span {span!r} has a label that the grammar lacks")
        for one, other in combinations(sorted({span[-2:] for span in sentence.require}), 2):
            if one[0] < other[0] < one[1] < other[1]:
                raise FastpcfgError(f"the required spans {one} and {other} cross")
        entries, offsets = self._mark(sentence)
        crossed, bans = self._barred(sentence, offsets)
        encoded = self.marked.lexicon.encode_entries(entries, crossed)
        derivation = self.marked.viterbi.best_trees(encoded.batch, bans)[0]
        if derivation[0] == -math.inf:
            free = Sentence(sentence.tokens, sentence.tags)
            has_tree = self.model.recognize(free)
            error = "no tree of the sentence fits the given spans" if has_tree else explain(self.model, free)
            return Parse(sentence.tokens, error=error, items=derivation[3])
        parse = self.marked.finish(sentence, derivation, encoded)
        assert parse.tree is not None
        parse.tree = fold(parse.tree, _without_markers)
        parse.tokens = [token for token in parse.tokens if type(token) is not Marker]
        return self.model.restore(parse)

    def _mark(self, sentence: Sentence) -> tuple[list[list[Entry]], list[int]]:
        """The entries that leave each position of the marked sentence, and each position's token offset."""
        labels: dict[tuple[int, int], dict[Hashable, None]] = {}
        for span in sorted(sentence.require, key=lambda span: -span[-1]):
            labels.setdefault(span[-2:], {})[_label(span)] = None
        stacks = {
            span: [label for label in found if label is not None] or [None] for span, found in labels.items()
        }
        entries: list[list[Entry]] = []
        offsets: list[int] = []
        for offset, word in enumerate([*self.marked.lexicon.entries(sentence), None]):
            for _ in range(sum(len(stack) for (_, end), stack in stacks.items() if end == offset)):
                entries.append(self._markers([NONE], len(entries) + 1))
            for (start, _), stack in stacks.items():
                if start == offset:
                    entries += self._openings(stack, len(entries))
            offsets += [offset] * (len(entries) + 1 - len(offsets))
            if word is not None:
                entries.append([entry._replace(end=len(entries) + 1) for entry in word])
        return entries, offsets

    def _openings(self, labels: list[Hashable], first: int) -> list[list[Entry]]:
        """Positions for opening the labels in any order: one for each set of those that are open."""
        if len(labels) > LABELS_ON_ONE_SPAN:
            raise LimitError(f"at most {LABELS_ON_ONE_SPAN} labels can be required of one span")
        return [
            [
                entry
                for bit, label in enumerate(labels)
                if not opened >> bit & 1
                for entry in self._markers(self.symbols[label], first + (opened | 1 << bit))
            ]
            for opened in range(2 ** len(labels) - 1)
        ]

    def _markers(self, symbols: Sequence[int], end: int) -> list[Entry]:
        terminals, lexicon = self.marked.grammar.terminal_ids, self.marked.lexicon
        markers = map(Marker, symbols)
        return [entry for marker in markers for entry in lexicon.entries_of(terminals[marker], marker, end)]

    def _barred(self, sentence: Sentence, offsets: list[int]) -> tuple[Flags | None, Ints | None]:
        crossed = crossing(sentence.brackets, offsets)
        if not sentence.forbid:
            return crossed, None
        starts, ends = cell_spans(len(offsets) - 1)
        start_offsets, end_offsets = np.take(offsets, starts), np.take(offsets, ends)
        crossed = np.zeros(len(starts), bool) if crossed is None else crossed
        bans = []
        for span in sentence.forbid:
            cells = (start_offsets == span[-2]) & (end_offsets == span[-1])
            symbols = self.symbols[_label(span)]
            if _label(span) is None and span[-1] - span[-2] > 1:
                crossed |= cells
                continue
            if _label(span) is None:
                # A word keeps its tag.
                tags = {entry.tag for entry in self.marked.lexicon.entries(sentence)[span[-2]]}
                symbols = [symbol for symbol in symbols if symbol not in tags]
            bans += [
                (start, end, symbol) for start, end in zip(starts[cells], ends[cells]) for symbol in symbols
            ]
        return crossed, ints(bans).reshape(-1, 3)


def _label(span: Span) -> Hashable:
    return span[0] if len(span) == 3 else None


def _with_markers(grammar: Grammar, visible: Ints) -> Grammar:
    close = len(grammar.terminals)
    wrappers = np.column_stack(
        (~(close + 1 + np.arange(len(visible))), visible, np.full(len(visible), ~close))
    )
    return Grammar.from_arrays(
        grammar.symbols,
        [*grammar.terminals, Marker(NONE), *map(Marker, visible.tolist())],
        grammar.start_id,
        np.append(grammar.lhs, visible),
        np.append(grammar.offsets, grammar.offsets[-1] + 3 * np.arange(1, len(visible) + 1)),
        np.append(grammar.rhs, wrappers),
        np.append(grammar.weights, np.ones(len(visible))),
        weighted=True,
    )


def _without_markers(node: Tree, children: Sequence[Any]) -> Any:
    return children[1] if children and type(children[0]) is Marker else Tree(node.label, children)
