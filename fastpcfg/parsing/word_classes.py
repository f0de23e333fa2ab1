"""From tokens to a trained model's terminals: known words, and classes for all the rest."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any, Self

from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.sentence import Lattice
from fastpcfg.parsing.spelling import Spelling
from fastpcfg.trees.tree import escape

SUFFIX_LENGTH = 5

_DIGIT = re.compile(r"\d")
_SYMBOL = re.compile(r"[^\w\-.]|_")
_LETTER = re.compile(r"[^\W\d_]")
_APOSTROPHES = str.maketrans("’ʼ", "''")
# Other spellings that a treebank may have for a token, the closest first.
_SPELLINGS = {
    "[": ("-LSB-", "-LRB-"),
    "]": ("-RSB-", "-RRB-"),
    "{": ("-LCB-", "-LRB-"),
    "}": ("-RCB-", "-RRB-"),
    "-LSB-": ("[", "-LRB-"),
    "-RSB-": ("]", "-RRB-"),
    "-LCB-": ("{", "-LRB-"),
    "-RCB-": ("}", "-RRB-"),
    **dict.fromkeys(["“", "„", "«", "``"], ("``", '"', "“")),
    **dict.fromkeys(["”", "»", "''"], ("''", '"', "”")),
    "‘": ("`", "'"),
    "`": ("‘", "'"),
    "…": ("...",),
    "—": ("--", "-"),
    "–": ("--", "-"),
    "/": ("\\/",),
}
_READ_AS = {**_SPELLINGS, "(": ("-LRB-",), ")": ("-RRB-",), '"': ("``", "''", "“", "”")}
_RESPELLINGS = {
    word: [token for token in _READ_AS if word in _READ_AS[token]]
    for words in _READ_AS.values()
    for word in words
}


class WordClasses:
    """Terminal t is `words[t]`, or else class `t - len(words)`. The commonest words come first.

    A class is a path of features: a word's case, the rest of its shape, then its last letters from
    the end. A word belongs to the longest class that its own features start with. Class 0 is the
    empty path, so that any token has a class, and `parents[c]` is class c less its last feature.
    """

    def __init__(self, words: list[str], classes: list[str]) -> None:
        self.words = words
        self.classes = classes
        self.word_ids = dict(zip(words, range(len(words))))
        self._class_ids = dict(zip(classes, range(len(classes))))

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
        return [self._class_ids[path[:-1]] for path in self.classes]

    def terminal_ids(self, tokens: Sequence[Any]) -> list[int]:
        """Each token's own terminal; failing that, another spelling's; failing that, its class's."""
        try:
            text = "".join(tokens)
        except TypeError:
            return self.terminal_ids(list(map(str, tokens)))
        if text.isupper() and sum(map(str.isupper, tokens)) > 2:
            return self._in_headline(tokens)
        return self._look_up(tokens, caseless=text.islower())

    def readings(self, tokens: Sequence[Any]) -> list[list[int]]:
        """The terminals in mixed case, in lower case and in a headline, each as far as the tokens may be so.

        Each terminal depends on no later token, and one of the readings is `terminal_ids`.
        """
        words = list(map(str, tokens))
        lower = list(takewhile(lambda word: (word + "a").islower(), words))
        upper = list(takewhile(lambda word: (word + "A").isupper(), words))
        return [self._look_up(words, False), self._look_up(lower, True), self._in_headline(upper)]

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self)

    def spelling_logprob(self, tokens: Sequence[Any]) -> float:
        """Of the tokens, given their terminals. It is 0 for a lattice or alternatives."""
        if type(tokens) is Lattice or dict in map(type, tokens):
            return 0.0
        return sum(self.spelling.logprobs(tokens, self.terminal_ids(tokens)))

    def respellings(self, word: str) -> list[str]:
        """The unknown tokens that are read as this word, with other quotes, brackets or dashes."""
        others = [word.replace("'", "’"), *_RESPELLINGS.get(word, ())]
        return [
            other
            for other in others
            if other not in self.word_ids and self.word_ids[word] in self._look_up([other] * 2, False)
        ]

    def _in_headline(self, tokens: Sequence[str]) -> list[int]:
        """There, capitals say nothing about a word."""
        words = [self._usual_case.get(word, word) for word in map(str.lower, map(escape, tokens))]
        return self._look_up(words, caseless=True)

    def _look_up(self, tokens: Sequence[str], caseless: bool) -> list[int]:
        ids: list[Any] = list(map(self.word_ids.get, tokens))
        if None in ids:
            first = next((at for at, token in enumerate(tokens) if token[:1].isalnum()), None)
            quotes = 0
            for at, token in enumerate(tokens):
                if ids[at] is None:
                    if token == '"':
                        token = "“”"[quotes % 2]
                        quotes += 1
                    ids[at] = self._unknown(escape(token), at == first, caseless)
        return ids

    def _unknown(self, word: str, first: bool, caseless: bool) -> int:
        forms = [word, word.translate(_APOSTROPHES), *_SPELLINGS.get(word, ())]
        lower = forms[1].lower()
        if first or word.isupper():
            forms.append(lower)
        for form in forms:
            if form in self.word_ids:
                return self.word_ids[form]
        if (caseless or word.isupper()) and lower in self._usual_case:
            return self.word_ids[self._usual_case[lower]]
        return len(self.words) + self.class_id(word, first)

    @cached_property
    def _usual_case(self) -> dict[str, str]:
        return {word.lower(): word for word in reversed(self.words)}

    def class_id(self, word: str, first: bool = False) -> int:
        """The class of any word, known or not. `first` says that it opens its sentence."""
        path = self.features(word, first)
        while path not in self._class_ids:
            path = path[:-1]
        return self._class_ids[path]

    def features(self, word: str, first: bool) -> str:
        """One character a feature, the most telling first."""
        if word.islower():
            case = "a"
        elif word.isupper():
            case = "U"
        elif word[:1].isupper():
            case = "F" if first else "K" if word.lower() in self.word_ids else "C"
        elif _LETTER.search(word):
            case = "x"
        else:
            case = "0" if _DIGIT.search(word) else "#"
        if word.isalpha():
            return f"{case}_{word[: -SUFFIX_LENGTH - 1 : -1].lower()}"
        digits = _DIGIT.search(word) is not None
        marks = digits + 2 * ("-" in word) + 4 * ("." in word) + 8 * (_SYMBOL.search(word) is not None)
        return f"{case}{marks:x}{_DIGIT.sub('0', word[: -SUFFIX_LENGTH - 1 : -1].lower())}"

    def to_archive(self) -> Archive:
        return Archive({"words": self.words, "classes": self.classes})

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        self = cls(archive.strings("words"), archive.strings("classes"))
        rooted = self.classes[:1] == [""] and all(path[:-1] in self._class_ids for path in self.classes)
        require(
            rooted and len(self.word_ids) + len(self._class_ids) == len(self),
            "its word classes are malformed",
        )
        return self
