"""The pieces of the pcfg format, which its readers and its writer share."""

import re
from collections.abc import Container, Hashable, Iterator

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.rules import Draft

ARROWS = ("->", "→")
_LITERAL = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^{}'"])++"""
# A bar parts alternatives, except in the names that NLTK's binarization makes, such as NP|<A-B>.
NAME = r"""[^\s'"|\[\]#{<][^\s'"|\[\]#]*+(?:\|<[^\s'"|\[\]#]*+)*+|<[^\s'"|\[\]#]*+"""
# The last choice takes the rest of a line that cannot be read, so that no text is scanned twice.
TOKEN = re.compile(
    rf"""{NAME}|'[^']*+'|"[^"]*+"|\||\[[^\[\]]*+\]|\{{\{{{_LITERAL}\}}\}}|\{{{_LITERAL}\}}|\S.*"""
)
WHOLE_NAME = re.compile(NAME)
# Without rules of its own, such a name is far more likely another notation than a nonterminal.
FOREIGN = re.compile(r"[()*?;‘’“”]|.[,+]$|^[-+=:]?\d*[.,]\d|^\d+%$|^(?:->|→|\\)$")

# Rightly or wrongly written, it is meant as a weight.
_WEIGHT = re.compile(
    r"(?i)\[\s*+(?:(?:p(?:rob)?|w(?:eight)?) ?[=:] ?)?[-+−]?"
    r"(?:\d++\.\d(?!-)[^\]]*+|[.,]?\d(?:[\d.,_/\s]|e[-+]?\d)*+%?|0x[\da-f.]++(?:p[-+]?\d++)?|inf(?:inity)?|nan|)\s*+\]"
)


def is_weight(bracketed: str) -> bool:
    """Otherwise it is a character class."""
    return bracketed == "[]" or bool(_WEIGHT.fullmatch(bracketed) and re.search(r"[\dnN]", bracketed))


def lists_symbols(bracketed: str, defined: Container[Hashable]) -> bool:
    """Whether it looks like [A 'b'], which other notations have for an optional part."""
    items = bracketed[1:-1].replace("|", " ").split()
    return bool(items) and all(
        item in defined or re.fullmatch(r"""(['"])\w++\1|'[^'"]'""", item) for item in items
    )


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, joined where they end in a backslash."""
    pieces: list[str] = []
    first = 0
    for number, line in enumerate(map(str.strip, f"{text}\n".split("\n")), 1):
        if line.startswith("#"):
            continue
        if line.endswith("\\") and not TOKEN.findall(line)[-1].startswith("#"):
            first = first if pieces else number
            pieces.append(line[:-1].rstrip())
        elif pieces:
            if joined := " ".join([*pieces, line]).strip():
                yield first, joined
            pieces = []
        elif line:
            yield number, line


def uncommented(tokens: list[str]) -> list[str]:
    return tokens[:-1] if tokens and tokens[-1][0] == "#" else tokens


def split_at_arrow(line: str) -> tuple[str, int]:
    """The left side, and where the right side starts."""
    tokens = uncommented(TOKEN.findall(line))
    # The arrow's characters may be part of a name, so one that touches its neighbours comes second.
    for left in tokens[:1] + [tokens[0].partition(arrow)[0] for arrow in ARROWS] if tokens else []:
        rest = line[len(left) :].lstrip()
        for arrow in ARROWS:
            if left and rest.startswith(arrow):
                return left, len(line) - len(rest) + len(arrow)
    raise GrammarError("expected a rule such as S -> NP 'word' [0.5], or a comment that starts with #")


def code_of(token: str, draft: Draft) -> int:
    if token[0] in "'\"":
        if len(token) < 2 or token[-1] != token[0]:
            raise GrammarError(f"the quote {token[0]} is not closed")
        return ~draft.terminals[token[1:-1]]
    if token.startswith("{{") and token.endswith("}}"):
        return ~draft.terminals[literal(token[2:-2])]
    if token[0] == "{" and token[-1] == "}":
        return draft.symbols[literal(token[1:-1])]
    if token[0] in "|[]{":
        raise GrammarError(f"unexpected {token[0]}")
    return draft.symbols[token]


def literal(source: str) -> Hashable:
    from ast import literal_eval

    try:
        value = literal_eval(source)
        hash(value)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        raise GrammarError("braces must hold a Python string, number or tuple, as in {'my name'}") from None
    return value
