"""Converts a Penn-style English tree to basic Universal Dependencies."""

import threading
from functools import lru_cache, partial
from typing import Any, NamedTuple

from fastpcfg.errors import TreeError
from fastpcfg.trees.cleaner import Cleaner
from fastpcfg.trees.heads import HeadRules, category
from fastpcfg.trees.pattern.labels import basic_category
from fastpcfg.trees.pattern.matching import Matcher
from fastpcfg.trees.pattern.named import read_named_patterns
from fastpcfg.trees.pattern.program import PatternProgram
from fastpcfg.trees.tree import Tree
from fastpcfg.trees.ud import english
from fastpcfg.trees.ud.linker import Linker

_NOT_WORDS = frozenset(["-NONE-", "CODE"])
_per_thread = threading.local()


class UniversalWord(NamedTuple):
    """A word with its universal and Penn tags. `head` is a token offset, or None for the root."""

    word: Any
    upos: str
    xpos: str
    head: int | None
    relation: str


_new_word = partial(tuple.__new__, UniversalWord)  # the class's own constructor is slow


def universal_dependencies(tree: Tree) -> list[UniversalWord]:
    """Each word of a Penn-style English tree, with its tags, head and relation in Universal Dependencies."""
    tagged = tree.pos()
    if not _NOT_WORDS.isdisjoint([tag for _, tag in tagged]):
        tree = Cleaner().words_only(tree) or Tree("")
        tagged = tree.pos()
    if not hasattr(_per_thread, "linker"):
        _per_thread.linker = _linker()
    upos, xpos, heads, relations = _per_thread.linker.link(tree)
    foreign = [tag for universal, tag in zip(upos, xpos) if universal == "X" and tag not in english.X_TAGS]
    if len(foreign) > max(1, (len(upos) - upos.count("PUNCT")) // 2):
        raise TreeError(
            "Universal Dependencies need English trees with the Penn Treebank's tags, "
            f"not tags such as {foreign[0]}; the format conllu takes any trees"
        )
    return list(map(_new_word, zip([word for word, _ in tagged], upos, xpos, heads, relations)))


class _ContentHeads(HeadRules):
    def _choose(self, parent: str, labels: list[str]) -> int:
        major = [place for place, label in enumerate(labels) if category(label) not in english.MINOR]
        major = major or [place for place, label in enumerate(labels) if category(label) != "PUNCT"] or [0]
        return major[super()._choose(parent, [labels[place] for place in major])]


@lru_cache(1 << 15)
def _plain_word(word: str) -> str:
    # MASC spells an apostrophe RSQUO.
    return word.replace("RSQUO", "'").replace("’", "'").lower()


def _linker() -> Linker:
    tags, heads, relations = (
        list(read_named_patterns(english.MACROS + table, "the table of Universal Dependencies"))
        for table in (english.TAGS, english.SPECIAL_HEADS, english.RELATIONS)
    )
    rules = tags + heads + relations
    matcher = Matcher(PatternProgram(rule.pattern for rule in rules), _ContentHeads(english.HEADS))
    names = [rule.name for rule in rules]
    return Linker(matcher, names, len(tags), len(tags + heads), _plain_word, lru_cache(256)(basic_category))
