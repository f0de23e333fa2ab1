"""What a treebank gives a latent model before any EM: the skeleton, the lexicon and the gold forest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fastpcfg.arrays import Integers, Ints, Singles, offsets_of
from fastpcfg.errors import LimitError
from fastpcfg.forest.hypergraph import WORD, Hypergraph
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.training.counting import count_table, distinct
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.vocabulary import LearnedWords, learn_vocabulary

# The weight, in tokens, that a word gives to the tags of its class, and to the states of its class.
TAG_PRIOR = 0.3
WORD_PRIOR = 3.0
# The weight that a class gives to the states of the wider class.
CLASS_PRIOR = 10.0


@dataclass(frozen=True)
class BinarizedTreebank:
    """`forest` has one edge a node, and numbers tokens through the whole treebank."""

    skeleton: Skeleton
    lexicon: TagLexicon
    forest: Hypergraph

    @classmethod
    def from_flat(cls, flat: FlatTreebank, min_count: int = 2) -> Self:
        vocabulary = learn_vocabulary(flat, min_count)
        flat = flat.binarized("left")
        tagged = flat.word >= 0
        symbol, example = distinct(~tagged, flat.added, flat.label)
        labels = [None if flat.added[node] else flat.labels[flat.label[node]] for node in example]
        tag_labels = flat.label[example[tagged[example]]]
        tag = symbol[flat.preterminals]
        lexicon = _lexicon(vocabulary, tag, tag_labels)

        kept, left, chain, chains = _collapse_unary_chains(flat, symbol)
        phrase = kept[~tagged[kept]]
        right = np.append(symbol, -1)[flat.right[phrase]]
        rule, first = distinct(right >= 0, symbol[left[phrase]], right, symbol[phrase], chain[phrase])
        printed = [(symbol[node], *chains[chain[node]]) for node in phrase[first]]
        skeleton = Skeleton(
            labels,
            len(tag_labels),
            int(symbol[0]),
            symbol[left[phrase[first]]].astype(np.int32),
            right[first].astype(np.int32),
            offsets_of(list(map(len, printed))),
            np.concatenate(printed).astype(np.int32),
            np.bincount(rule).astype(np.float32),
        )
        if not skeleton.fits_in_memory:
            raise LimitError(f"the trees have {len(flat.labels):,} labels, too many for a latent model")

        number = np.full(len(flat) + 1, -1, np.int32)
        number[kept] = np.arange(len(kept))
        edges = np.full((len(kept), 3), WORD, np.int32)
        edges[number[phrase]] = np.column_stack([rule, number[left[phrase]], number[flat.right[phrase]]])
        edges[number[flat.preterminals], 1] = lexicon.look_up(vocabulary.terminal, tag)[0]
        forest = Hypergraph(
            np.append(number[flat.roots], np.int32(len(kept))),
            symbol[kept].astype(np.int32),
            flat.start[kept],
            flat.end[kept],
            np.arange(len(kept) + 1, dtype=np.int32),
            edges,
            np.ones(len(kept), np.float32),
        )
        return cls(skeleton, lexicon, forest)

    def __len__(self) -> int:
        return len(self.forest.roots) - 1

    def section(self, first: int, stop: int) -> Hypergraph:
        """The forest of these trees alone."""
        forest = self.forest
        roots = forest.roots[first : stop + 1]
        nodes = slice(roots[0], roots[-1])
        edges = forest.edges[nodes].copy()
        edges[:, 1:] -= roots[0] * ((edges[:, 1:] >= 0) & (edges[:, :1] != WORD))
        return Hypergraph(
            roots - roots[0],
            forest.symbol[nodes],
            forest.start[nodes],
            forest.end[nodes],
            forest.first_edge[: len(edges) + 1],
            edges,
            forest.weight[nodes],
        )

    @cached_property
    def back_off(self) -> tuple[Ints, Singles, Singles]:
        """Each entry's wider entry, the weight of its counts there, and of that entry's states here."""
        lexicon, word_classes = self.lexicon, self.lexicon.word_classes
        is_word, own_class = lexicon.terminal < len(word_classes.words), lexicon.class_of[lexicon.terminal]
        wider_class = np.where(is_word, own_class, np.array(word_classes.parents)[own_class])
        wider = np.where(is_word | (own_class > 0), lexicon.class_entries[wider_class, lexicon.tag], -1)
        # A class is like its words' types, not like their tokens.
        feed = np.where(is_word, 1 / np.maximum(lexicon.counts, 1), 1)
        prior = np.where(is_word, WORD_PRIOR, np.where(wider >= 0, CLASS_PRIOR, 0.1))
        return wider.astype(np.int32), feed.astype(np.float32), prior.astype(np.float32)

    @cached_property
    def entry_mass(self) -> Singles:
        """The probability, given its tag, of all the terminals that use each entry."""
        lexicon = self.lexicon
        is_word, classes = (
            lexicon.terminal < len(lexicon.word_classes.words),
            lexicon.class_of[lexicon.terminal],
        )
        own = count_table(classes[is_word], lexicon.tag[is_word], lexicon.class_counts.shape)
        others = (np.bincount(lexicon.class_of)[:, None] - own) * lexicon.class_counts
        mass = lexicon.counts + is_word * lexicon.class_counts[classes, lexicon.tag]
        mass = mass + np.bincount(lexicon.class_entries.ravel(), others.ravel(), len(mass))
        return (mass / lexicon.tag_totals[lexicon.tag]).astype(np.float32)


def _collapse_unary_chains(
    flat: FlatTreebank, symbol: Integers
) -> tuple[Integers, Integers, Integers, list[tuple[int, ...]]]:
    """The nodes that are kept, each node's first kept child, and the number of the symbols skipped there."""
    unary = flat.arity == 1
    skipped = unary & np.append(False, unary[:-1])
    kept = np.flatnonzero(~skipped)
    left, chain = np.zeros(len(flat), np.int64), np.zeros(len(flat), np.int64)
    left[kept[:-1]] = kept[1:]
    chains: dict[tuple[int, ...], int] = {(): 0}
    for node in kept[:-1][np.diff(kept) > 1].tolist():
        chain[node] = chains.setdefault(tuple(symbol[node + 1 : left[node]].tolist()), len(chains))
    return kept, left, chain, list(chains)


def _lexicon(vocabulary: LearnedWords, tag: Integers, tag_labels: Integers) -> TagLexicon:
    word_classes, terminal = vocabulary.word_classes, vocabulary.terminal
    words, classes, tags = len(word_classes.words), len(word_classes.classes), len(tag_labels)
    class_of = np.zeros(len(word_classes), np.int32)
    class_of[terminal] = vocabulary.word_class
    class_of[words:] = np.arange(classes)

    parents, has_entry = word_classes.parents, count_table(class_of[terminal], tag, (classes, tags)) > 0
    for index in reversed(range(classes)):
        has_entry[parents[index]] |= has_entry[index]
    entry_class, entry_tag = np.nonzero(has_entry)
    class_entries = np.cumsum(has_entry, dtype=np.int32).reshape(classes, tags) - 1
    for index, parent in enumerate(parents):
        class_entries[index] = np.where(has_entry[index], class_entries[index], class_entries[parent])

    known = terminal < words
    entry, example = distinct(terminal[known], tag[known])
    unknown = class_entries[terminal[~known] - words, tag[~known]]
    return TagLexicon(
        word_classes,
        class_of,
        np.append(entry_class + words, terminal[known][example]).astype(np.int32),
        np.append(entry_tag, tag[known][example]).astype(np.int32),
        np.append(np.bincount(unknown, minlength=len(entry_tag)), np.bincount(entry)).astype(np.float32),
        class_entries,
        (TAG_PRIOR * (vocabulary.class_tags[:, tag_labels] + 1e-6)).astype(np.float32),
    )
