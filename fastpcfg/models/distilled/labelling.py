"""What a teacher makes of raw text: its trees, and the probabilities of brackets and tags."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Ints, Singles, ints, offsets_of, owners
from fastpcfg.errors import FastpcfgError
from fastpcfg.models.encoders.decoder import EncoderOptions
from fastpcfg.models.encoders.lessons import Inventory, SpanLesson, Sparse
from fastpcfg.models.encoders.model import EncoderModel
from fastpcfg.models.encoders.scorer import EncoderScorer, EncoderScores, Texts, WordSpans
from fastpcfg.parallel import Progress, ordered_map
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.sentence import Label, Sentence
from fastpcfg.parsing.spans import cell_count
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.stages import Stages
from fastpcfg.trees.tree import Tree

# Longer sentences cost more than they teach, and are mostly lists.
MAX_WORDS = 80
# A smaller probability is taken for 0.
LEAST_PROBABILITY = 0.005
BATCH_SENTENCES = 32
CHUNK_SENTENCES = 1024
# Of the search for its trees. A transformer's own takes three times as long, for a little more accuracy.
BREADTH = 1.1

Text = Sequence[tuple[str, ...]]


class Taught(NamedTuple):
    """`inventory` has the labels of both the teacher and the treebank."""

    inventory: Inventory
    lessons: list[SpanLesson]
    trees: list[Tree]


def usable(sentences: Iterable[Sequence[str]], seed: int) -> Text:
    """Each once, shuffled."""
    distinct: dict[tuple[str, ...], None] = {}
    for words in sentences:
        if isinstance(words, str):
            raise FastpcfgError("a sentence is a list of tokens, and not one string")
        if 0 < len(words) <= MAX_WORDS:
            distinct[tuple(words)] = None
    text = list(distinct)
    return [text[at] for at in np.random.default_rng(seed).permutation(len(text))]


def taught_by(
    teacher: Model, gold: list[Tree], text: Text, threads: int, stages: Stages, progress: Progress
) -> Taught:
    """A teacher with an encoder gives that encoder's probabilities. Any other is sure of its best trees."""
    inventory = Inventory.of(gold)
    if isinstance(teacher, EncoderModel):
        inventory |= teacher.scorer.inventory
    chunks = {f"text {at}": text[at : at + CHUNK_SENTENCES] for at in range(0, len(text), CHUNK_SENTENCES)}
    left = [name for name in chunks if stages.get(name) is None]
    labelled = ordered_map(
        partial(_labelled, teacher, inventory, gold[0].label), map(chunks.get, left), threads
    )
    for done, (name, archive) in enumerate(zip(left, labelled), len(chunks) - len(left) + 1):
        stages.put(name, archive)
        progress("labelling the text", done, len(chunks))

    archives = list(filter(None, map(stages.get, chunks)))
    trees = [Tree.from_string(line) for archive in archives for line in archive.strings("trees")]
    if not trees:
        raise FastpcfgError("the teacher has a tree for no sentence of the text")
    if isinstance(teacher, EncoderModel):
        lessons = [each for pair in zip(archives, chunks.values()) for each in lessons_from_archive(*pair)]
        return Taught(inventory, lessons, trees)
    inventory |= Inventory.of(trees)
    return Taught(inventory, inventory.lessons(trees), trees)


def _labelled(teacher: Model, inventory: Inventory, root: Label, text: Text) -> Archive:
    if isinstance(teacher, EncoderModel):
        lessons = lessons_from(teacher.scorer, text, inventory)
        archive = lessons_to_archive(lessons)
        decoder: Decoder = teacher.decoder_with(
            Recollection(lessons, inventory), EncoderOptions(breadth=BREADTH)
        )
    else:
        archive, decoder = Archive(), teacher.decoder()
    archive.meta["trees"] = list(map(str, best_trees(decoder, text, root)))
    return archive


def best_trees(decoder: Decoder, text: Text, root: Label) -> list[Tree]:
    """Of the sentences that have a whole one."""
    parses = decoder.best([Sentence(words) for words in text])
    trees = [
        parse.tree for parse in parses if parse.tree and parse.logprob > -math.inf and not parse.in_pieces
    ]
    trees = [tree if tree.label == root else Tree(root, [tree]) for tree in trees]
    if trees:
        FlatTreebank.from_trees(trees)  # refuses words without tags
    return trees


def lessons_from(scorer: EncoderScorer, text: Text, inventory: Inventory) -> list[SpanLesson]:
    """`inventory` is the student's, which has all of the scorer's labels and tags."""
    label_ids = ints([inventory.label_ids[label] for label in scorer.inventory.labels])
    tag_ids = ints([inventory.tag_ids[tag] for tag in scorer.inventory.tags])
    lessons: list[SpanLesson] = []
    for first in range(0, len(text), BATCH_SENTENCES):
        batch = text[first : first + BATCH_SENTENCES]
        lengths = [len(words) for words in batch]
        odds, tags = scorer.scores(batch, WordSpans.all_in(lengths))
        odds, tags = np.exp(odds.clip(max=30)), np.exp(tags - tags.max(1, keepdims=True))
        cells = [cell_count(length) for length in lengths]
        lessons += map(
            SpanLesson,
            batch,
            _likely(odds / (odds + 1), cells, label_ids, len(inventory.labels)),
            _likely(tags / tags.sum(1, keepdims=True), lengths, tag_ids, len(inventory.tags)),
        )
    return lessons


def _likely(table: Singles, rows: list[int], columns: Ints, width: int) -> Iterator[Sparse]:
    for first, stop in pairwise(offsets_of(rows)):
        row, column = np.nonzero(table[first:stop] >= LEAST_PROBABILITY)
        yield Sparse(ints(row * width + columns[column]), table[first + row, column])


class Recollection:
    """A scorer that reads its scores from lessons, so that the teacher's encoder runs only once."""

    def __init__(self, lessons: Iterable[SpanLesson], inventory: Inventory) -> None:
        self._lessons, self.inventory = {tuple(lesson.words): lesson for lesson in lessons}, inventory

    def scores(self, sentences: Texts, spans: WordSpans) -> EncoderScores:
        lengths = [len(words) for words in sentences]
        words, cells = offsets_of(lengths), offsets_of([cell_count(length) for length in lengths])
        labels = np.zeros((cells[-1], len(self.inventory.labels)), np.float32)
        tags = np.zeros((words[-1], len(self.inventory.tags)), np.float32)
        for at, sentence in enumerate(sentences):
            if lesson := self._lessons.get(tuple(map(str, sentence))):  # the pieces of a sentence have none
                labels[cells[at] :].put(*lesson.brackets)
                tags[words[at] :].put(*lesson.tags)
        owner = owners(words)[spans.first]
        start, last = spans.first - words[owner], spans.last - words[owner]
        least = LEAST_PROBABILITY / 4
        labels = labels[cells[owner] + last * (last + 1) // 2 + start].clip(least, 1 - least)
        return EncoderScores(np.log(labels / (1 - labels)), np.log(tags.clip(least)))


def lessons_to_archive(lessons: Sequence[SpanLesson]) -> Archive:
    """Without their words."""
    archive = Archive()
    for name in ("brackets", "tags"):
        places, values = zip(*(getattr(lesson, name) for lesson in lessons))
        arrays = {"places": np.concatenate(places), "values": np.concatenate(values)}
        archive.put(name, Archive(arrays={**arrays, "offsets": offsets_of(list(map(len, places)))}))
    return archive


def lessons_from_archive(archive: Archive, text: Text) -> list[SpanLesson]:
    def tables(part: Archive) -> Iterator[Sparse]:
        places, values, offsets = (part.arrays[name] for name in ("places", "values", "offsets"))
        return (Sparse(places[first:stop], values[first:stop]) for first, stop in pairwise(offsets.tolist()))

    return list(map(SpanLesson, text, tables(archive.part("brackets")), tables(archive.part("tags"))))
