"""From sentences to the hypergraph of their likely edges, for a model to weigh."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Floats, Integers, Ints, Singles, offsets_of
from fastpcfg.errors import FastpcfgError
from fastpcfg.forest.coarse_walk import build_forest
from fastpcfg.forest.hypergraph import Hypergraph
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.masks import Masks, cell_masks
from fastpcfg.forest.scorer import SpanScorer, TokenBatch
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.parsing.memory_limit import MemoryLimited
from fastpcfg.parsing.sentence import Sentence, Tags, Token, Word, likeliest

# The powers to which the scorer's odds are raised, beside the grammars. So is a word's probability
# under its tag, which keeps a common word to the tags that it was seen with.
TAG_POWER = 0.5
WORD_POWER = 0.6
SPAN_POWER = 0.2


class Pruning(NamedTuple):
    tags: float  # the least log probability of a tag, less that of the word's best
    spans: float  # the least log odds of a symbol over a span
    coarse: float  # the least posterior of an edge under the skeleton
    fine: float  # and under a latent grammar, for the others to see it

    @classmethod
    def of(cls, breadth: float) -> "Pruning":
        return cls(-6 * breadth, -7 * breadth, math.exp(-11 * breadth), math.exp(-7 * breadth))


class Words(NamedTuple):
    """The tagged words that each token may be. Weights are relative to the token's `logscale`."""

    offsets: Ints
    tag: Ints
    row: Ints
    weight: Singles
    reading: NDArray[np.intp]  # an index of `readings`
    readings: list[Word]
    logscale: Floats

    def chosen(self) -> list[Word] | None:
        """The word of each, if any token has alternatives."""
        has_alternatives = len(self.readings) > len(self.logscale)
        return [self.readings[reading] for reading in self.reading.tolist()] if has_alternatives else None


class Spans(NamedTuple):
    """A symbol whose logit passes `gate` weighs exp(sharpness * logit)."""

    logits: Singles
    gate: float
    sharpness: float
    masks: Masks


@dataclass(frozen=True)
class CoarsePass(MemoryLimited):
    skeleton: Skeleton
    lexicon: TagLexicon
    scorer: SpanScorer

    def run(
        self, sentences: Sequence[Sentence], pruning: Pruning, generative: bool = False
    ) -> tuple[Hypergraph, Words]:
        """If `generative`, the scorer only prunes, and edges carry no weight but the caller's."""
        skeleton, terminal_ids = self.skeleton, self.lexicon.word_classes.terminal_ids
        offsets = offsets_of([len(sentence.tokens) for sentence in sentences])
        texts = [likeliest(sentence.tokens) for sentence in sentences]
        tokens = [token for text in texts for token in text]
        terminals = np.array([terminal for text in texts for terminal in terminal_ids(text)], np.int32)
        tag_logits, span_logits = self.scorer.score(TokenBatch(tokens, terminals, offsets, self.lexicon))
        readings = _Readings(tokens, terminals, tag_logits[:, : skeleton.tags], pruning.tags)
        for sentence, text, first in zip(sentences, texts, offsets.tolist()):
            if sentence.tags is not None:
                readings.restrict_tags(first, sentence.tags, skeleton)
            if text is not sentence.tokens:
                readings.add_alternatives(first, sentence.tokens, text, self.lexicon)
        words = readings.words(self.lexicon, generative)
        masks = cell_masks(sentences, skeleton)
        # The scorer cannot close a span that the caller requires.
        span_logits[masks.required] = np.maximum(span_logits[masks.required], 0.99 * pruning.spans)
        spans = Spans(span_logits, pruning.spans, 0 if generative else SPAN_POWER, masks)
        roots, nodes, edges, weight = build_forest(
            skeleton, words, offsets, spans, pruning.coarse, self.chart_bytes
        )
        symbol, start, end, first_edge = nodes.T.copy()
        first_edge = np.append(first_edge, np.int32(len(edges)))
        return Hypergraph(roots, symbol, start, end, first_edge, edges, weight), words


class _Readings:
    """Each token as one word or as several, and for each of those the log weights of its tags."""

    def __init__(self, tokens: list[Word], terminals: Ints, logits: Singles, gate: float) -> None:
        self.words_read, self.terminals, self.gate = tokens, terminals, gate
        self.logits = logits - logits.max(1, keepdims=True)
        self.allowed = self.logits >= gate
        self.given = np.zeros(logits.shape)
        self.alternatives: list[tuple[int, Word, int, float]] = []
        self.unrestricted = np.ones(len(tokens), bool)

    def restrict_tags(self, first: int, tags: Tags, skeleton: Skeleton) -> None:
        for token, choice in enumerate(tags, first):
            if choice is None:
                continue
            self.allowed[token] = self.unrestricted[token] = False
            for tag, weight in choice.items() if isinstance(choice, Mapping) else [(choice, 1)]:
                if tag not in skeleton.tag_ids:
                    raise FastpcfgError(f"the model has no tag {tag!r}")
                if weight > 0:
                    self.allowed[token, skeleton.tag_ids[tag]] = True
                    self.given[token, skeleton.tag_ids[tag]] = np.log(weight)
            # The scorer may doubt the caller's tags, but not rule them out.
            self.logits[token] = np.maximum(self.logits[token], -10)

    def add_alternatives(
        self, first: int, tokens: Sequence[Token], text: Sequence[Word], lexicon: TagLexicon
    ) -> None:
        for at, token in enumerate(tokens):
            alternatives: Mapping[Word, float] = token if isinstance(token, dict) else {}
            for word, weight in alternatives.items():
                if weight > 0:
                    terminal = lexicon.word_classes.terminal_ids([*text[:at], word, *text[at + 1 :]])[at]
                    self.alternatives.append((first + at, word, terminal, np.log(weight)))

    def words(self, lexicon: TagLexicon, generative: bool) -> Words:
        size = len(self.terminals)
        token, terminals, readings, bonus = np.arange(size), self.terminals, self.words_read, np.zeros(size)
        allowed = self.allowed
        if self.alternatives:
            places, more, ids, weights = map(list, zip(*self.alternatives))
            token, terminals, bonus = (
                np.append(token, places),
                np.append(terminals, ids),
                np.append(bonus, weights),
            )
            readings = readings + more
            allowed = np.concatenate([allowed, allowed[places] | self.unrestricted[places, None]])
            allowed[places] = False
        order = np.argsort(token, kind="stable")
        reading, tag = np.nonzero(allowed[order])
        reading = order[reading]
        token = token[reading]
        row, probability = lexicon.look_up(terminals[reading], tag)
        emitted = np.log(probability)
        prior = np.log(lexicon.tag_totals)[tag]
        tagged = TAG_POWER * (self.logits[token, tag] - prior) + WORD_POWER * emitted
        weight = (
            np.where(generative | (reading >= size), emitted, tagged)
            + bonus[reading]
            + self.given[token, tag]
        )
        # The scorer and the lexicon together can rule out a tag that neither would alone.
        evidence = self.logits[token, tag] + (emitted + prior) / 2
        kept = evidence - _greatest(evidence, token, size)[token] >= self.gate
        kept |= (reading >= size) | ~self.unrestricted[token]
        token, tag, row, weight, reading = (column[kept] for column in (token, tag, row, weight, reading))
        logscale = _greatest(weight, token, size)
        weight = np.exp(np.maximum(weight - logscale[token], -40)).astype(np.float32)
        offsets = offsets_of(np.bincount(token, minlength=size))
        return Words(offsets, tag.astype(np.int32), row, weight, reading, readings, logscale)


def _greatest(values: Floats, groups: Integers, size: int) -> Floats:
    greatest = np.full(size, -np.inf)
    np.maximum.at(greatest, groups, values)
    return greatest
