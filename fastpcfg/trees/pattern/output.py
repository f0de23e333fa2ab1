"""The ways in which `fastpcfg search` writes a match."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fastpcfg.trees.pattern.matching import Match
from fastpcfg.trees.tree import Tree, escape

# Words shown on either side of a match, and at either end of a long one.
CONTEXT_WORDS = 50


class Found(NamedTuple):
    """One tree's matches. For parsed running text, `line` is the sentence's number."""

    file: str
    line: int
    matches: list[Match]


def _in_context(found: Found) -> Iterator[str]:
    words = [escape(word) for word in found.matches[0].tree.leaves()]

    def shown(start: int, end: int) -> list[str]:
        if end - start <= 2 * CONTEXT_WORDS:
            return words[start:end]
        return [*words[start : start + CONTEXT_WORDS], "...", *words[end - CONTEXT_WORDS : end]]

    for match in found.matches:
        marked = f"[{' '.join(shown(match.start, match.end))}]"
        yield f"{found.file}:{found.line}: " + " ".join(
            [*shown(0, match.start), marked, *shown(match.end, len(words))]
        )


def _text(node: Any) -> str:
    return str(node) if isinstance(node, Tree) else escape(node)


def _as_json(found: Found) -> Iterator[str]:
    words = found.matches[0].tree.leaves()
    for match in found.matches:
        record = {
            "file": found.file,
            "line": found.line,
            "start": match.start,
            "end": match.end,
            "words": words[match.start : match.end],
            "node": str(match.node),
            "names": {name: str(node) for name, node in match.names.items()},
        }
        if match.variables:
            record["variables"] = match.variables
        yield json.dumps(record, ensure_ascii=False)


WRITERS: dict[str, Callable[[Found], Iterator[str]]] = {
    "context": _in_context,
    "subtree": lambda found: (_text(match.node) for match in found.matches),
    "tree": lambda found: iter([str(found.matches[0].tree)]),
    "jsonl": _as_json,
}
