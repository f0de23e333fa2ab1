"""Reads a file of named search patterns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fastpcfg.files import StrPath
from fastpcfg.limits import PATTERN_CHARACTERS
from fastpcfg.trees.pattern.syntax import PatternError, PatternNode, read_pattern

# A colon inside a name, as in nmod:poss, is followed by a letter and, later, by the one that ends the name.
_NAMED = re.compile(r"(\w[\w ./-]*?(?::\w+)??)\s*(?::\s|\t)(.*)|(\w[\w./-]*):(.*)")
_MACRO = re.compile(r"%macro\s+(\w+)\s+(.+)")


class NamedPattern(NamedTuple):
    name: str
    pattern: PatternNode
    line: int


def read_named_patterns(text: str, source: StrPath) -> Iterator[NamedPattern]:
    """One `name: pattern` a line. docs/tree-patterns.md has the format."""
    macros: dict[str, str] = {}

    def expand(pattern: str) -> str:
        pieces = re.split(r"(\w+)", pattern)
        if sum(len(macros.get(piece, piece)) for piece in pieces) > PATTERN_CHARACTERS:
            raise PatternError(f"with its macros, this has more than {PATTERN_CHARACTERS:,} characters")
        return "".join(macros.get(piece, piece) for piece in pieces)

    for number, line in _entries(text):
        try:
            if found := _MACRO.fullmatch(line):
                macros[found[1]] = expand(found[2])
            elif found := _NAMED.fullmatch(line):
                name, pattern = (group for group in found.groups() if group is not None)
                yield NamedPattern(name, read_pattern(expand(pattern.strip())), number)
            else:
                raise PatternError("expected a name, a colon and a pattern, as in  clauses: S < VP")
        except PatternError as error:
            raise PatternError(f"{source}, line {number}: {error}") from None


def _entries(text: str) -> list[tuple[int, str]]:
    """Lines without comments, each joined with those below it that are indented further."""
    entries: list[tuple[int, list[str]]] = []
    margin = 0
    for number, line in enumerate(text.split("\n"), 1):
        content = line.strip()
        if not content or content.startswith("#"):
            continue
        indent = len(line) - len(line.lstrip())
        if entries and indent > margin:
            # A list of labels goes on without a space, as in |NNS.
            entries[-1][1].append(content if re.match(r"\|\S", content) else f" {content}")
        else:
            entries.append((number, [content]))
            margin = indent
    return [(number, "".join(lines)) for number, lines in entries]
