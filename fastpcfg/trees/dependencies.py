"""Word-to-word dependencies from trees: reading them off, writing CoNLL-U, and attachment scores."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from fastpcfg.errors import TreeError
from fastpcfg.trees.conllu import ConlluRow, Origin, conllu_sentence, name_field
from fastpcfg.trees.heads import ENGLISH, HeadRules, is_punctuation
from fastpcfg.trees.tree import Tree


class Dependency(NamedTuple):
    """A word, and how it hangs from another. `head` and `labels` are None for the root."""

    word: Any
    tag: Hashable
    head: int | None  # a token offset
    labels: tuple[Hashable, Hashable, Hashable] | None  # of the parent, head child and dependent child

    @property
    def type(self) -> str:
        return "/".join(map(str, self.labels)) if self.labels else "root"


def dependencies(tree: Tree, heads: HeadRules = ENGLISH) -> list[Dependency]:
    """One dependency for each word, in order."""
    words, positions, types, _ = heads.link(tree)
    return [Dependency(word, tag, head, labels) for (word, tag), head, labels in zip(words, positions, types)]


def to_conllu(
    tree: Tree | None, heads: HeadRules = ENGLISH, tokens: Sequence[Any] = (), origin: Origin | None = None
) -> str:
    """One CoNLL-U sentence, with the blank line that ends it. Without a tree, `tokens` get no heads.

    The format has no sentence without words, so such a one gives no text.
    """
    if tree is None:
        return conllu_sentence([(token, "_", "_", "_", "_") for token in tokens], origin=origin)
    words, positions, types, _ = heads.link(tree)
    rows: list[ConlluRow] = [
        (
            word,
            "_",
            name_field(tag),
            0 if head is None else head + 1,
            name_field(*labels) if labels else "root",
        )
        for (word, tag), head, labels in zip(words, positions, types)
    ]
    return conllu_sentence(rows, origin=origin)


@dataclass
class AttachmentScores:
    """Counts of the words that are not punctuation in the gold trees, and percentages of them."""

    words: int = 0
    right_heads: int = 0
    right_types: int = 0

    @property
    def unlabelled(self) -> float:
        return 100 * self.right_heads / self.words if self.words else 0.0

    @property
    def labelled(self) -> float:
        return 100 * self.right_types / self.words if self.words else 0.0

    def add(self, gold: Tree, test: Tree | None, heads: HeadRules = ENGLISH) -> None:
        """Counts one sentence. Without a test tree all its words are wrong."""
        words, gold_heads, gold_types, _ = heads.link(gold)
        scored = [position for position, (_, tag) in enumerate(words) if not is_punctuation(tag)]
        if test is not None:
            test_words, test_heads, test_types, _ = heads.link(test)
            if len(test_words) != len(words):
                raise TreeError(f"the gold tree has {len(words)} words and the test tree {len(test_words)}")
            attached = [position for position in scored if gold_heads[position] == test_heads[position]]
            self.right_heads += len(attached)
            self.right_types += sum(gold_types[position] == test_types[position] for position in attached)
        self.words += len(scored)


def attachment_scores(
    gold: Iterable[Tree], test: Iterable[Tree | None], heads: HeadRules = ENGLISH
) -> AttachmentScores:
    """How many words have the right head, and how many the right type as well."""
    scores = AttachmentScores()
    missing: Any = object()
    for number, pair in enumerate(zip_longest(gold, test, fillvalue=missing), 1):
        try:
            if pair[0] is missing or pair[1] is missing:
                raise TreeError(f"there is no {'gold' if pair[0] is missing else 'test'} tree")
            scores.add(*pair, heads)
        except TreeError as error:
            raise TreeError(f"sentence {number}: {error}") from None
    return scores
