"""Fills spaCy's own tags and dependencies from parses."""

from collections.abc import Iterator, Sequence

import numpy as np
from spacy.tokens import Doc, Span

from fastpcfg.trees.tree import Tree
from fastpcfg.trees.ud.converter import universal_dependencies


def annotate(doc: Doc, parsed: Sequence[tuple[Span, Tree | None]]) -> None:
    """Sets `tag_`, `pos_`, `dep_` and `head`, from each of the Doc's sentences with its tree."""
    add = doc.vocab.strings.add
    # spaCy holds a head as an offset, in an unsigned integer.
    rows = [
        (add(tag), add(pos), add(relation), offset % 2**64)
        for sentence, tree in parsed
        for tag, pos, relation, offset in _rows(sentence, tree)
    ]
    if rows:
        doc.from_array(["TAG", "POS", "DEP", "HEAD"], np.array(rows, np.uint64))  # type: ignore[arg-type]


def _rows(sentence: Span, tree: Tree | None) -> Iterator[tuple[str, str, str, int]]:
    """spaCy reads sentences off the heads, so every token needs one, and each sentence exactly one root."""
    places = [place for place, token in enumerate(sentence) if not token.text.isspace()]
    if tree is None or not places:
        yield from (("", "", "dep" if place else "ROOT", -place) for place in range(len(sentence)))
        return
    words, latest = dict(zip(places, universal_dependencies(tree), strict=True)), places[0]
    for place in range(len(sentence)):
        if (word := words.get(place)) is None:
            yield "_SP", "SPACE", "dep", latest - place
            continue
        latest = place
        if word.head is None:
            yield word.xpos, word.upos, "ROOT", 0
        else:
            yield word.xpos, word.upos, word.relation, places[word.head] - place
