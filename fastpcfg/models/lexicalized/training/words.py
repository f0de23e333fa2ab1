"""Which terminals count as one word, and which words of a tag behave alike."""

import numpy as np

from fastpcfg.arrays import Integers, Ints, ints, offsets_of
from fastpcfg.models.lexicalized.event_tables import Side
from fastpcfg.models.lexicalized.lexicon import HeadLexicon
from fastpcfg.models.lexicalized.training.headed_treebank import HeadedTreebank
from fastpcfg.training.counting import distinct
from fastpcfg.training.lexicon import count_tags
from fastpcfg.training.splitting import learn_split
from fastpcfg.training.vocabulary import LearnedWords

# A rarer word is represented by the class of its spelling.
LEAST_COUNT = 3
# The nats that a class must gain for each of its outcomes.
CLASS_PRICE = 1.0


def learn_lexicon(headed: HeadedTreebank, vocabulary: LearnedWords) -> tuple[HeadLexicon, Ints]:
    """The lexicon, and each token's entry."""
    tree, terminals = headed.tree, len(vocabulary.word_classes)
    tag, terminal, smoothed = count_tags(tree, vocabulary)
    token_tag = tree.label[tree.preterminals]
    # A private word has its class's terminal, and may have a tag that the class never takes.
    tag, terminal = np.append(tag, token_tag), np.append(terminal, vocabulary.terminal)
    entry, example = distinct(terminal, tag)
    count = np.bincount(entry[: len(smoothed)], smoothed, len(example))
    tag, terminal, token_entry = tag[example], terminal[example], entry[-len(token_tag) :]
    word, _ = distinct(tag, _forms(vocabulary)[terminal])

    token, outcome = _behaviour(headed)
    split, _ = learn_split(headed.tags, token_tag[token], word[token_entry[token]], outcome, CLASS_PRICE)
    known = ints(np.column_stack([tag, split(tag, word), word]))
    first = offsets_of(np.bincount(terminal, minlength=terminals))
    return HeadLexicon(first, known, np.where(count > 0, count, 0.01), headed.tags), ints(token_entry)


def _forms(vocabulary: LearnedWords) -> Integers:
    """For each terminal, the first that has its spelling in lower case, or else its class's."""
    words, first = vocabulary.word_classes.words, dict[str, int]()
    form = np.arange(len(vocabulary.word_classes))
    form[: len(words)] = [first.setdefault(word.lower(), index) for index, word in enumerate(words)]
    rare = np.bincount(form[vocabulary.terminal])[form[vocabulary.terminal]] < LEAST_COUNT
    rare &= vocabulary.terminal < len(words)
    form[vocabulary.terminal[rare]] = len(words) + vocabulary.word_class[rare]
    return form


def _behaviour(headed: HeadedTreebank) -> tuple[Integers, Integers]:
    """Two observations of each token: where its phrase stands, and the sisters of the word itself."""
    tree, label = headed.tree, np.append(headed.tree.label, -1)
    top, word = np.flatnonzero(headed.role != Side.HEAD), tree.preterminals
    above = tree.parent[top]
    place, _ = distinct(label[top], label[above], headed.role[top], label[headed.head_child[above]])
    company, _ = distinct(label[tree.parent[word]], headed.role[word], label[tree.next_sibling[word]])
    return np.append(headed.head_token[top], np.arange(len(word))), np.append(2 * place, 2 * company + 1)
