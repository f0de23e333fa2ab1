"""The ways in which `fastpcfg search` writes a match."""

import json
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

from fastpcfg.trees.pattern.matching import Match
from fastpcfg.trees.tree import Tree, escape

# Words shown on either side of a match, and at either end of a long one.
CONTEXT_WORDS = 50


class WrittenSentence(Protocol):
    """The text that a tree was parsed from."""

    text: str

    @property
    def offsets(self) -> list[tuple[int, int]]: ...
    def written(self, start: int, end: int) -> str: ...


class Found(NamedTuple):
    """One tree's matches. For parsed text, `file` is the document's id and `line` the sentence's number."""

    file: Any
    line: int
    matches: list[Match]
    source: WrittenSentence | None = None


def _in_context(found: Found) -> Iterator[str]:
    if found.source:
        offsets = found.source.offsets
        words = [" ".join(found.source.written(*span).splitlines()) or " " for span in offsets]
        gaps = ["", *(" " * (end < start) for (_, end), (start, _) in pairwise(offsets)), ""]
    else:
        words = [escape(word) for word in found.matches[0].tree.leaves()]
        gaps = ["", *" " * (len(words) - 1), ""]

    def shown(start: int, end: int) -> str:
        if end - start > 2 * CONTEXT_WORDS:
            return f"{shown(start, start + CONTEXT_WORDS)} ... {shown(end - CONTEXT_WORDS, end)}"
        return "".join([gaps[at] * (at > start) + words[at] for at in range(start, end)])

    for match in found.matches:
        start, end = match.start, match.end
        marked = f"{gaps[start]}[{shown(start, end)}]{gaps[end]}"
        yield f"{found.file}:{found.line}: {shown(0, start)}{marked}{shown(end, len(words))}"


def _text(node: Any) -> str:
    return str(node) if isinstance(node, Tree) else escape(node)


def _as_json(found: Found) -> Iterator[str]:
    words = found.matches[0].tree.leaves()
    source, offsets = found.source, found.source.offsets if found.source else []
    if source:
        words = [source.written(*span) for span in offsets]
    for match in found.matches:
        record = {
            "file": str(found.file),
            "line": found.line,
            "start": match.start,
            "end": match.end,
            "words": words[match.start : match.end],
            "node": str(match.node),
            "names": {name: str(node) for name, node in match.names.items()},
        }
        if source:
            own = offsets[match.start : match.end]
            text = source.written(own[0][0], own[-1][1]) if own else ""
            record |= {"document": found.file, "sentence": found.line, "text": text, "offsets": own}
            record["context"] = source.text
        if match.variables:
            record["variables"] = match.variables
        yield json.dumps(record, ensure_ascii=False)


WRITERS: dict[str, Callable[[Found], Iterator[str]]] = {
    "context": _in_context,
    "subtree": lambda found: (_text(match.node) for match in found.matches),
    "tree": lambda found: iter([str(found.matches[0].tree)]),
    "jsonl": _as_json,
}
