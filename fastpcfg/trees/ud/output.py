"""Universal Dependencies as CoNLL-U."""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from fastpcfg.trees.conllu import ConlluRow, Origin, conllu_sentence, name_field
from fastpcfg.trees.tree import Tree
from fastpcfg.trees.ud.converter import universal_dependencies

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_SPELLED_BRACKET = re.compile("|".join(_BRACKETS))


def to_ud(
    tree: Tree | None,
    sent_id: object = 1,
    tokens: Sequence[Any] = (),
    error: str | None = None,
    origin: Origin | None = None,
) -> str:
    """One CoNLL-U sentence, with the blank line that ends it; or no text, if there are no words.

    The validator wants a tree in every sentence. Without one, `tokens` hang from the first as `dep`, under
    a comment that gives the `error`.
    """
    rows: list[ConlluRow]
    if tree is None:
        rows = [
            (_form(token), "X", "_", 1 if place else 0, "dep" if place else "root")
            for place, token in enumerate(tokens)
        ]
        return conllu_sentence(
            rows, {"sent_id": sent_id, "error": normalize("NFC", error or "no tree")}, origin
        )
    rows = [
        (_form(word), upos, name_field(xpos), 0 if head is None else head + 1, relation)
        for word, upos, xpos, head, relation in universal_dependencies(tree)
    ]
    return conllu_sentence(rows, {"sent_id": sent_id}, origin)


def _form(word: Any) -> str:
    """UD has brackets as themselves, and accents composed."""
    text = normalize("NFC", str(word))
    return _SPELLED_BRACKET.sub(lambda found: _BRACKETS[found[0]], text) if "B-" in text else text
