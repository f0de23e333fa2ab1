"""A sentence's parse as plain data in its Doc, and the `._` attributes that read it."""

import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from spacy.tokens import Span, Token

from fastpcfg.errors import FastpcfgError
from fastpcfg.parsing.parse import Parse
from fastpcfg.trees.formats import NO_TREE
from fastpcfg.trees.tree import CLOSE, END, LEAF, Tree, escape, from_codes, walk

# Labels that only wrap a treebank's sentences.
WRAPPERS = ("ROOT", "TOP")
# As in benepar. A bracketed line has respelled the round ones already.
_BRACKETS = str.maketrans({"[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"})


class NonConstituentError(FastpcfgError):
    """A span is not a constituent of its sentence's tree."""


def words_of(sentence: Span) -> list[str]:
    return [word for token in sentence if not (word := token.text).isspace()]


def store(sentence: Span, words: list[str], parse: Parse) -> None:
    tree = None if parse.tree is None else str(parse.tree)
    sentence.doc.user_data[_key(sentence)] = tree, parse.error, len(sentence), _digest(words)


def _digest(words: Iterable[str]) -> int:
    """Changes when tokens are merged and split, even if their number does not."""
    return zlib.crc32("\0".join(words).encode(errors="surrogatepass"))


def _key(sentence: Span) -> Any:
    """In the form that spaCy gives to a span's attributes, and so shifts when it cuts or joins Docs."""
    return "._.", "fastpcfg", sentence.start_char, sentence.end_char


def _stored(sentence: Span) -> tuple[str | None, str | None]:
    tree, error, length, *digest = sentence.doc.user_data.get(_key(sentence), (None, None, None))
    # Docs saved by release 0.1 have no digest.
    if length != len(sentence) or (digest and digest != [_digest(words_of(sentence))]):
        raise FastpcfgError(
            "this sentence has no parse: put fastpcfg after every component that changes tokens or "
            "sentences, and give DocBin store_user_data=True"
        )
    return tree, error


@dataclass
class _Constituent:
    """All the nodes on one span. Offsets count tokens from the sentence's start."""

    start: int
    end: int
    tree: Tree | None = None  # the topmost
    labels: tuple[str, ...] = ()
    parent: "_Constituent | None" = None
    children: list["_Constituent"] = field(default_factory=list)


@lru_cache(maxsize=64)
def _constituents(line: str, tokens: tuple[str, ...]) -> dict[tuple[int, int], _Constituent]:
    places = [place for place, token in enumerate(tokens) if not token.isspace()]
    tree = _with_leaves(Tree.from_string(line), [tokens[place] for place in places])
    if tree.label in WRAPPERS and len(tree.children) == 1 and isinstance(tree.children[0], Tree):
        tree = tree.children[0]
    found: dict[tuple[int, int], _Constituent] = {}
    for node, (label, start, end) in zip(tree.subtrees(), tree.spans()):
        if start < end:
            span = places[start], places[end - 1] + 1
            is_tag = len(node.children) == 1 and not isinstance(node.children[0], Tree)
            found.setdefault(span, _Constituent(*span, node)).labels += () if is_tag else (str(label),)
    for place in places:
        found.setdefault((place, place + 1), _Constituent(place, place + 1))
    above: list[_Constituent] = []
    for constituent in sorted(found.values(), key=lambda it: (it.start, -it.end)):
        while above and above[-1].end < constituent.end:
            above.pop()
        if above:
            constituent.parent = above[-1]
            above[-1].children.append(constituent)
        above.append(constituent)
    return found


def _with_leaves(tree: Tree, words: list[str]) -> Tree:
    """A bracketed line respells brackets and spaces; this puts the tokens back."""
    codes, labels = array("i"), list[Any]()
    for item in walk(tree):
        codes.append(len(labels) if isinstance(item, Tree) else CLOSE if item is END else LEAF)
        if isinstance(item, Tree):
            labels.append(item.label)
    return from_codes(codes, labels, words)


def _find(span: Span) -> tuple[_Constituent, int]:
    """The span's constituent, white space at its edges aside, and where its sentence starts."""
    words = [token.i for token in span if not token.text.isspace()]
    if not words:
        return _Constituent(span.start, span.end), 0
    sentence = span.doc[words[0]].sent
    line, offset = _stored(sentence)[0], sentence.start
    if line is None and words[-1] < sentence.end:
        return _Constituent(span.start, span.end), 0
    found = _constituents(line, tuple(token.text for token in sentence)) if line else {}
    if constituent := found.get((words[0] - offset, words[-1] + 1 - offset)):
        return constituent, offset
    raise NonConstituentError(f"the span {span.start}:{span.end} is not a constituent")


def tree(span: Span) -> Tree | None:
    return _find(span)[0].tree


def labels(span: Span) -> tuple[str, ...]:
    return _find(span)[0].labels


def parse_string(span: Span) -> str:
    constituent = _find(span)[0]
    if constituent.tree is None and constituent.parent:
        return escape(span.text.strip()).translate(_BRACKETS)
    return str(constituent.tree or NO_TREE).translate(_BRACKETS)


def parse_error(span: Span) -> str | None:
    return _stored(span.sent)[1]


def parent(span: Span) -> Span | None:
    constituent, offset = _find(span)
    above = constituent.parent
    return span.doc[offset + above.start : offset + above.end] if above else None


def children(span: Span) -> Iterator[Span]:
    constituent, offset = _find(span)
    return (span.doc[offset + child.start : offset + child.end] for child in constituent.children)


def constituents(span: Span) -> Iterator[Span]:
    """In preorder, this one first."""
    constituent, offset = _find(span)
    pending = [constituent] if constituent.tree or constituent.parent else []
    while pending:
        constituent = pending.pop()
        yield span.doc[offset + constituent.start : offset + constituent.end]
        pending += reversed(constituent.children)


def _of_token(getter: Callable[[Span], Any], token: Token) -> Any:
    return getter(token.doc[token.i : token.i + 1])


def register_attributes() -> None:
    for getter in tree, labels, parse_string, parse_error, parent, children, constituents:
        Span.set_extension(getter.__name__, getter=getter)
    for getter in tree, labels, parse_string, parent:
        Token.set_extension(getter.__name__, getter=partial(_of_token, getter))
