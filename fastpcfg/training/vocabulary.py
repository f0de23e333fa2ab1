"""Learning from a treebank which words a model knows, and the classes of all others."""

from dataclasses import dataclass

import numpy as np

from fastpcfg.arrays import Flags, Floats, Integers
from fastpcfg.parsing.word_classes import WordClasses
from fastpcfg.training.counting import count_table, distinct
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.privacy import is_private

# Words seen at most this often stand in for the words that were never seen.
RARE = 2
FEWEST_RARE_WORDS = 20
# A class needs this many different words, which also keeps any one word from being spelled out...
CLASS_WORDS = 5
# ...and must predict their tags better than the wider class does, by this many nats in all.
CLASS_GAIN = 4.0
# The weight, in tokens, that a class gives to the tags of the wider class.
CLASS_PRIOR = 4.0


@dataclass(frozen=True)
class LearnedWords:
    word_classes: WordClasses
    terminal: Integers  # for each token: its word's terminal, or its class's if the word is left out
    rare: Flags  # for each token: whether it stands in for unseen words
    word_class: Integers  # for each token: its class, known or not
    class_tags: Floats  # [class, label]: the smoothed probability of the tag


def learn_vocabulary(treebank: FlatTreebank, min_count: int = 1) -> LearnedWords:
    """Private words, and those seen fewer than `min_count` times, are left to their classes."""
    word, tag = treebank.word[treebank.preterminals], treebank.label[treebank.preterminals]
    counts = np.bincount(word)
    private = np.fromiter(map(is_private, treebank.words), bool)
    known = np.flatnonzero((counts >= min_count) & ~private)
    known = known[np.argsort(-counts[known], kind="stable")]
    words = [treebank.words[index] for index in known.tolist()]
    # In a toy treebank no word is rare, and the very rarest alone would leave unknown words one tag.
    rare = ((counts <= max(RARE, min_count - 1, np.sort(counts)[:FEWEST_RARE_WORDS][-1])) | private)[word]

    first = _opens_sentence(treebank, word)
    form, example = distinct(word, first)
    features = WordClasses(words, [""]).features
    paths = [
        # Of a private word, only the shape is learned from.
        features(treebank.words[index], opens)[: 2 if hide else None]
        for index, opens, hide in zip(*(column[example].tolist() for column in (word, first, private[word])))
    ]
    classes, form_class, class_tags = _learn_classes(paths, form[rare], tag[rare], len(treebank.labels))
    own = np.full(len(counts), -1)
    own[known] = np.arange(len(known))
    terminal = np.where(own[word] >= 0, own[word], len(words) + form_class[form])
    return LearnedWords(WordClasses(words, classes), terminal, rare, form_class[form], class_tags)


def _opens_sentence(treebank: FlatTreebank, word: Integers) -> Flags:
    """Marks each sentence's first token that is not punctuation."""
    candidates = np.flatnonzero(np.array([text[:1].isalnum() for text in treebank.words])[word])
    first = np.zeros(len(word) + 1, bool)
    first[np.append(candidates, -1)[np.searchsorted(candidates, treebank.start[treebank.roots])]] = True
    return first[:-1]


def _learn_classes(
    paths: list[str], form: Integers, tag: Integers, labels: int
) -> tuple[list[str], Integers, Floats]:
    """Grows the tree of classes one feature at a time, and then drops the branches that gain nothing."""
    letters = np.array(paths, np.str_)[:, None].view(np.uint32)
    rare_forms = np.unique(form)
    names, parents, useful = [""], [0], [True]
    tags = [np.bincount(tag, minlength=labels)[None] / len(tag)]
    member = np.zeros(len(paths), np.int64)
    growing = np.ones(len(paths), bool)
    for depth, letter in enumerate(letters.T, 1):
        group, example = distinct(member, letter, growing)
        large = np.bincount(group[rare_forms], minlength=len(example)) >= CLASS_WORDS
        large &= growing[example] & (letter[example] != 0)
        example, growing, group = example[large], large[group], (np.cumsum(large) - 1)[group]
        inside = growing[form]
        counts = count_table(group[form[inside]], tag[inside], (len(example), labels))
        prior = np.concatenate(tags)[member[example]]
        total = counts.sum(1, keepdims=True)
        tags.append((counts + CLASS_PRIOR * prior) / (total + CLASS_PRIOR))
        # Each token is predicted from the others, so that a class gains nothing by chance.
        held_out = (counts - 1 + CLASS_PRIOR * prior) / (total - 1 + CLASS_PRIOR)
        ratio = np.divide(held_out, prior, out=np.ones_like(prior), where=counts > 0)
        useful += ((counts * np.log(ratio)).sum(1) > CLASS_GAIN).tolist()
        parents += member[example].tolist()
        member = np.where(growing, len(names) + group, member)
        names += [paths[index][:depth] for index in example.tolist()]

    for index in reversed(range(len(names))):
        useful[parents[index]] |= useful[index]
    renumbered = np.cumsum(useful) - 1
    for index, parent in enumerate(parents):
        if not useful[index]:
            renumbered[index] = renumbered[parent]
    kept = np.flatnonzero(useful)
    return [names[index] for index in kept], renumbered[member], np.concatenate(tags)[kept]
