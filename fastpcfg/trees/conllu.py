"""The one writer of CoNLL-U."""

from collections.abc import Mapping, Sequence
from typing import Any

# A word, its universal tag, its own tag, its head's number and its relation. Any but the word may be "_".
ConlluRow = tuple[Any, str, str, int | str, str]


def field(value: object) -> str:
    return " ".join(str(value).split()) or "_"


def conllu_sentence(rows: Sequence[ConlluRow], comments: Mapping[str, object] = {}) -> str:
    """With the blank line that ends it. The format has no sentence without words, so that gives no text."""
    if not rows:
        return ""
    forms = [field(row[0]) for row in rows]
    lines = [f"# {name} = {field(value)}\n" for name, value in comments.items()]
    lines.append(f"# text = {' '.join(forms)}\n")
    lines += [
        f"{number}\t{form}\t_\t{upos}\t{xpos}\t_\t{head}\t{relation}\t_\t_\n"
        for number, (form, (_, upos, xpos, head, relation)) in enumerate(zip(forms, rows), 1)
    ]
    return "".join(lines) + "\n"
