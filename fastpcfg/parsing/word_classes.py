"""From tokens to a trained model's terminals: known words, and classes for all the rest."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Any, Self

from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.sentence import Lattice
from fastpcfg.parsing.spelling import Spelling
from fastpcfg.parsing.token_lists import has_alternatives
from fastpcfg.parsing.word_reader import SPELLINGS, WordReader

_READ_AS = {**SPELLINGS, "(": ("-LRB-",), ")": ("-RRB-",), '"': ("``", "''", "“", "”")}
_RESPELLINGS = {
    word: [token for token in _READ_AS if word in _READ_AS[token]]
    for words in _READ_AS.values()
    for word in words
}


class WordClasses(WordReader):
    """Terminal t is `words[t]`, or else class `t - len(words)`. The commonest words come first.

    A class is a path of features: a word's case, the rest of its shape, then its last letters from
    the end. A word belongs to the longest class that its own features start with. Class 0 is the
    empty path, so that any token has a class, and `parents[c]` is class c less its last feature.
    """

    def __init__(self, words: list[str], classes: list[str]) -> None:
        super().__init__(words, classes)
        self.classes = classes

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words, self.classes)

    def __len__(self) -> int:
        return len(self.words) + len(self.classes)

    @property
    def terminals(self) -> list[str]:
        """A name for each terminal. No word holds a space, and so none is taken for a class."""
        return self.words + [f"<unknown {path[:2]}{path[:1:-1]}>" for path in self.classes]

    @property
    def parents(self) -> list[int]:
        return [self.class_ids[path[:-1]] for path in self.classes]

    def readings(self, tokens: Sequence[Any]) -> list[list[int]]:
        """The terminals in mixed case, in lower case and in a headline, each as far as the tokens may be so.

        Each terminal depends on no later token, and one of the readings is `terminal_ids`.
        """
        words = list(map(str, tokens))
        lower = list(takewhile(lambda word: (word + "a").islower(), words))
        upper = list(takewhile(lambda word: (word + "A").isupper(), words))
        return [self.look_up(words, False), self.look_up(lower, True), self.in_headline(upper)]

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self)

    def spelling_logprob(self, tokens: Sequence[Any]) -> float:
        """Of the tokens, given their terminals. It is 0 for a lattice or alternatives."""
        if type(tokens) is Lattice or has_alternatives(tokens):
            return 0.0
        return self._spelled(tuple(map(str, tokens)))

    @cached_property
    def _spelled(self) -> Callable[[tuple[str, ...]], float]:
        """Each parse of a k-best list asks for the same sentence."""
        return lru_cache(16)(lambda words: sum(self.spelling.logprobs(words, self.terminal_ids(words))))

    def respellings(self, word: str) -> list[str]:
        """The unknown tokens that are read as this word, with other quotes, brackets or dashes."""
        others = [word.replace("'", "’"), *_RESPELLINGS.get(word, ())]
        return [
            other
            for other in others
            if other not in self.word_ids and self.word_ids[word] in self.look_up([other] * 2, False)
        ]

    def to_archive(self) -> Archive:
        return Archive({"words": self.words, "classes": self.classes})

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        self = cls(archive.strings("words"), archive.strings("classes"))
        rooted = self.classes[:1] == [""] and all(path[:-1] in self.class_ids for path in self.classes)
        require(
            rooted and len(self.word_ids) + len(self.class_ids) == len(self),
            "its word classes are malformed",
        )
        return self
