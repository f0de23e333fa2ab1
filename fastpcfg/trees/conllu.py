"""The one writer of CoNLL-U."""

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

# A word, its universal tag, its own tag, its head's number and its relation. Any but the word may be "_".
ConlluRow = tuple[Any, str, str, int | str, str]

_MISC = {True: "_", False: "SpaceAfter=No"}


class Origin(NamedTuple):
    """Where a sentence is from. From running text, also each word as written and whether a space follows."""

    comments: Mapping[str, object]
    forms: Sequence[str] = ()
    spaces: Sequence[bool] = ()


def field(value: object) -> str:
    return " ".join(str(value).split()) or "_"


@lru_cache(1 << 14, typed=True)
def name_field(*parts: Hashable) -> str:
    """A tag, or a relation of several labels. Unlike a word, it may hold no space."""
    return field("/".join(map(str, parts))).replace(" ", "_")


def conllu_sentence(
    rows: Sequence[ConlluRow], comments: Mapping[str, object] = {}, origin: Origin | None = None
) -> str:
    """With the blank line that ends it. The format has no sentence without words, so that gives no text."""
    if not rows:
        return ""
    if origin and len(origin.forms) == len(rows):
        forms, spaces = origin.forms, origin.spaces
    else:
        forms, spaces = [str(row[0]) for row in rows], [True] * len(rows)
        if " ".join(forms).split() != forms:
            forms = list(map(field, forms))
    own = origin.comments if origin else {}
    lines = [f"# {name} = {field(value)}\n" for name, value in {**own, **comments, **own}.items()]
    text = "".join([f"{form} " if space else form for form, space in zip(forms, spaces)])
    lines.append(f"# text = {text.rstrip()}\n")
    lines += [
        f"{number}\t{form}\t_\t{upos}\t{xpos}\t_\t{head}\t{relation}\t_\t{_MISC[space]}\n"
        for number, form, space, (_, upos, xpos, head, relation) in zip(count(1), forms, spaces, rows)
    ]
    return "".join(lines) + "\n"
