"""Brings MASC's trees into line with the Penn Treebank's conventions. Every word keeps its place.

python tools/repair_masc.py train.mrg > repaired/train.mrg
"""

import re
import sys
from dataclasses import dataclass, replace
from itertools import combinations

from fastpcfg import Tree

TAGS = {"-LSB-": "-LRB-", "-RSB-": "-RRB-", "SU": "SYM", "PRO$": "PRP$", "HVS": "VBZ", "BES": "VBZ"}
TAGS |= {"PRT": "RB", "EDITED": "IN", "WHPP": "IN", "SBAR": "CC", "QP": "NNP", "WHNP": "NN", "D": "DT"}
STRAY_LABELS = {"JJ", "IP", "VBN", "WP", "CC", "IN", "RS", "XX", "RB"}
OPENING, CLOSING = "``", "''"
QUOTE_TAGS = {'"', "'", OPENING, CLOSING}
STOPS = {".", ",", ":"}


@dataclass(frozen=True)
class Phrase:
    label: str
    start: int
    end: int

    def crosses(self, other: "Phrase") -> bool:
        return (
            self.start < other.start < self.end < other.end or other.start < self.start < other.end < self.end
        )


def repair(tree: Tree) -> Tree:
    words, tags = (list(column) for column in zip(*tree.pos()))
    words = [respelled(word, tag, after) for word, tag, after in zip(words, tags, [*words[1:], ""])]
    phrases = phrases_of(tree, 0)
    prepositions = {phrase.start for phrase in phrases if phrase.label in ("PP", "WHPP")}
    tags = [retagged(word, tag, at in prepositions) for at, (word, tag) in enumerate(zip(words, tags))]
    direct_quotes(words, tags)
    opened = []
    for at, tag in enumerate(tags):
        if tag == "-LRB-":
            opened.append(at)
        elif tag == "-RRB-" and opened:
            phrases = with_pair_level(phrases, opened.pop(), at, tags)
    return built(phrases, [Tree(tag, [word]) for word, tag in zip(words, tags)])


def respelled(word: str, tag: str, after: str) -> str:
    """Restores characters that were escaped, or lost to a question mark."""
    if word == "?" and tag == "," and after[:1].islower():
        return "--"
    if tag == "POS" or re.fullmatch(r"(?i)n\?t|\?(s|m|re|ll)", word):
        word = word.replace("?", "'")
    if tag in QUOTE_TAGS and not word.strip("?"):
        return '"'
    return word.replace("RSQUO", "'").replace("&#39;", "'").replace("$$", "/")


def retagged(word: str, tag: str, opens_pp: bool) -> str:
    if tag in ("NN", "NNP") and re.fullmatch(r"\d+([.,:/]\d+)*", word):
        return "CD"
    if tag == "WP" and word.lower() in ("that", "which"):
        return "WDT"
    if tag == "TO" and opens_pp:
        return "IN"
    if word == ";" or (word == "--" and tag == ","):
        return ":"
    if tag == "," and not word.strip("?!"):
        return "."
    return TAGS.get(tag, tag)


def direct_quotes(words: list[str], tags: list[str]) -> None:
    """Tags each quotation mark as opening or closing. A quotation may begin or end in another sentence."""
    for marks in (('"', "“", "”", OPENING, CLOSING), ("'", "`", "POS")):
        places = [at for at, word in enumerate(words) if word in marks and tags[at] in QUOTE_TAGS]
        inside = False
        for number, at in enumerate(places):
            if words[at] not in ('"', "'"):
                inside = words[at] in ("“", "`", OPENING)
            elif at in (0, len(words) - 1):
                inside = at < len(words) - 1
            elif inside or (tags[at + 1] in (*STOPS, "-RRB-") and words[at + 1] != "..."):
                inside = False
            elif (len(places) - number) % 2 == 0 and tags[at - 1] != ".":
                inside = True
            else:  # as in: he said , " Go    but not:    go , " he said
                after_saying = any(tag.startswith("VB") for tag in tags[max(at - 2, 0) : at])
                inside = tags[at - 1] not in (".", ",") or (after_saying and words[at + 1][0].isupper())
            tags[at] = OPENING if inside else CLOSING


def phrases_of(node: Tree, start: int) -> list[Phrase]:
    """In preorder, under Penn's labels. A REF only wraps a phrase, or else stands for a noun phrase."""
    if not isinstance(node.children[0], Tree):
        return []
    below, end = [], start
    for child in node.children:
        below += phrases_of(child, end)
        end += len(child.leaves())
    if node.label in STRAY_LABELS or (node.label == "REF" and below):
        return below
    return [Phrase({"REF": "NP", "EQUA": "FRAG"}.get(node.label, node.label), start, end), *below]


def with_pair_level(phrases: list[Phrase], opening: int, closing: int, tags: list[str]) -> list[Phrase]:
    """Gives a phrase that holds one of two parentheses both or neither, by moving only punctuation."""

    def moved(phrase: Phrase) -> Phrase:
        if phrase.start <= opening < phrase.end <= closing:
            if all(tag in STOPS | QUOTE_TAGS for tag in tags[phrase.end : closing]):
                return replace(phrase, end=closing + 1)
            if phrase.start == opening:
                return replace(phrase, start=opening + 1)
            if phrase.end == opening + 1:
                return replace(phrase, end=opening)
        elif opening < phrase.start <= closing < phrase.end:
            if phrase.end == closing + 1:
                return replace(phrase, end=closing)
            if phrase.start == closing:
                return replace(phrase, start=closing + 1)
        return phrase

    level = [phrase for phrase in map(moved, phrases) if phrase.start < phrase.end]
    return phrases if any(one.crosses(other) for one, other in combinations(level, 2)) else level


def built(phrases: list[Phrase], leaves: list[Tree]) -> Tree:
    nodes = dict(enumerate(leaves))  # the highest so far, by first word
    widest_first = sorted(phrases, key=lambda phrase: phrase.start - phrase.end)
    for phrase in reversed(widest_first):
        children = [nodes.pop(at) for at in range(phrase.start, phrase.end) if at in nodes]
        nodes[phrase.start] = Tree(phrase.label, children)
    return nodes[0]


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as lines:
        sys.stdout.buffer.writelines(f"{repair(Tree.from_string(line))}\n".encode() for line in lines)
