"""Parsing with spans that must, or must not, be constituents."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Flags, Floats, ints
from fastpcfg.errors import LimitError
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.lexicon import Encoded
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.layers import Demand, layered
from fastpcfg.parsing.sentence import Label, Sentence, Span
from fastpcfg.parsing.spans import cell_count, crossing, unknown_label

# A chart names each cell's layer in one byte, and one value is for closed cells.
LAYERS = 255
# An engine keeps this many layered ones for later sentences with the same sorts of constraint.
KEPT_ENGINES = 8


class Wish(NamedTuple):
    """What the caller says of one span. The label None is any."""

    required: frozenset[Label] = frozenset()
    forbidden: frozenset[Label] = frozenset()
    keeps_tag: bool = False


FREE = Wish()
CROSSED = Wish(forbidden=frozenset([None]))


class Layers(NamedTuple):
    """A sentence's distinct wishes, and the number of its whole span's."""

    wishes: tuple[Wish, ...]
    top: int


class LayeredEngine(Engine):
    """The `base` engine's grammar, with a layer for each wish. `top` is the whole sentence's."""

    def __init__(self, base: Engine, wishes: Sequence[Wish], top: int) -> None:
        self._base_rules, self._wishes = len(base.grammar.lhs), wishes
        self._layered = layered(base.network, [_demand(base, wish) for wish in wishes], top)
        labels = [*base.labels, None]
        printed = np.where(self._layered.printed < len(base.labels), self._layered.printed, NONE)
        labels = list(map(labels.__getitem__, printed.tolist()))
        super().__init__(self._layered.grammar, labels, chart_bytes=base.chart_bytes)

    @cached_property
    def bars(self) -> Flags:
        """Each wish bars the others' layers, and the last row is for a closed cell."""
        layer, own = self._layered.layer, np.arange(len(self._wishes))[:, None]
        return np.vstack([(layer != NONE) & (layer != own), np.ones(len(layer), bool)])

    def base_counts(self, counts: Floats) -> Floats:
        """From counts of this engine's rules, those of the base's."""
        return np.bincount(self._layered.origin + 1, counts, self._base_rules + 1)[1:].astype(float)


class Constraints:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._engines: dict[Layers, LayeredEngine] = {}
        self.marked: dict[tuple[int, ...], Constraints] = {}  # the latest grammars of marked_rules.py

    def are_layered(self, sentence: Sentence) -> bool:
        """Otherwise the engine itself can take the sentence."""
        if sentence.require or sentence.forbid:
            return True
        return bool(sentence.brackets) and not self.engine.can_bar_constituents

    def layers(self, sentence: Sentence) -> tuple[Layers, np.ndarray]:
        """What the sentence needs of an engine, and the layer of each of its cells."""
        for span in [*sentence.require, *sentence.forbid]:
            if len(span) == 3 and span[0] not in self._labels:
                raise unknown_label(span)
        wishes, layer_of_cell = _wishes(sentence)
        return Layers(wishes, int(layer_of_cell[cell_count(len(sentence.tokens) - 1)])), layer_of_cell

    def encode(self, sentence: Sentence) -> tuple[LayeredEngine, Encoded]:
        """An engine, and the sentence as that takes it. The entries name the base's tags and rules."""
        layers, layer_of_cell = self.layers(sentence)
        engine = self.engine_with(layers)
        return engine, engine.lexicon.encode_entries(self.engine.lexicon.entries(sentence), layer_of_cell)

    def engine_with(self, layers: Layers) -> LayeredEngine:
        if (engine := self._engines.get(layers)) is None:
            engine = LayeredEngine(self.engine, *layers)
            self._engines = dict([*self._engines.copy().items(), (layers, engine)][-KEPT_ENGINES:])
        return engine

    @cached_property
    def _labels(self) -> set[Label]:
        return {self.engine.labels[symbol] for symbol in self.engine.visible.tolist()}


def _wishes(sentence: Sentence) -> tuple[tuple[Wish, ...], np.ndarray]:
    """The distinct wishes, and each cell's. A cell that crosses a required span has one past the last."""
    length, positions = len(sentence.tokens), range(len(sentence.tokens) + 1)
    crossed, closed = crossing(sentence.brackets, positions), crossing(sentence.require, positions)
    numbers, layer_of_cell = {FREE: 0}, np.zeros(cell_count(length), np.uint8)
    if crossed is not None:
        layer_of_cell[crossed] = numbers[CROSSED] = 1
    required, forbidden = _by_span(sentence.require), _by_span(sentence.forbid)
    for start, end in sorted(required | forbidden):
        cell = cell_count(end - 1) + start
        needed, barred = required.get((start, end), set()), forbidden.get((start, end), set())
        if len(needed - {None}) > limits.LABELS_ON_ONE_SPAN:
            raise LimitError(f"at most {limits.LABELS_ON_ONE_SPAN} labels can be required of one span")
        barred |= {None} if layer_of_cell[cell] else set()
        wish = Wish(
            frozenset(needed - {None} or needed), frozenset(barred), end - start == 1 and None in barred
        )
        if numbers.setdefault(wish, len(numbers)) == LAYERS:
            raise LimitError(f"a sentence's spans may ask for at most {LAYERS - 1} different sets of labels")
        layer_of_cell[cell] = numbers[wish]
    if closed is not None:
        layer_of_cell[closed] = len(numbers)
    return tuple(numbers), layer_of_cell


def _by_span(spans: Sequence[Span]) -> dict[tuple[int, int], set[Label]]:
    labels: dict[tuple[int, int], set[Label]] = {}
    for span in spans:
        labels.setdefault((span[-2], span[-1]), set()).add(span[0] if len(span) == 3 else None)
    return labels


def _demand(engine: Engine, wish: Wish) -> Demand:
    def named(labels: frozenset[Label]) -> Flags:
        visible, mask = engine.visible.tolist(), np.zeros(engine.network.rules.n_symbols, bool)
        mask[ints(visible if None in labels else [s for s in visible if engine.labels[s] in labels])] = True
        return mask

    at_bottom = wish.forbidden - {None} if wish.keeps_tag else wish.forbidden
    needed = [named(frozenset([label])) for label in sorted(wish.required, key=repr)]
    return Demand(needed, ~named(at_bottom), ~named(wish.forbidden))
