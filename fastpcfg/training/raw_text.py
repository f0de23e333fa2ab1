"""The files that EM learns from: sentences, perhaps with some of their brackets."""

import re
from collections.abc import Iterator
from itertools import chain

from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.files import StrPath, name_of
from fastpcfg.grammar.lexers import Lexer
from fastpcfg.parsing.sentence import Sentence, Span
from fastpcfg.text.chunks import arriving_chunks, lines_of, read_tokenized, whole_lines

_PIECE = re.compile(r"[()]|[^()]+")


def read_sentences(path: StrPath, encoding: str | None, bracketed: bool) -> Iterator[tuple[int, Sentence]]:
    """The sentence of each line that is not blank, after its line number."""
    for number, tokens in enumerate(chain.from_iterable(read_tokenized(path, encoding)), 1):
        if isinstance(tokens, LimitError):
            raise LimitError(f"{name_of(path)}, line {number}: {tokens}")
        if tokens:
            yield (
                number,
                _with_brackets(tokens, f"{name_of(path)}, line {number}") if bracketed else Sentence(tokens),
            )


def read_lexed(path: StrPath, encoding: str | None, lexer: Lexer) -> Iterator[tuple[int, Sentence]]:
    """As `read_sentences`, in a grammar's own tokens."""
    chunks = whole_lines(path, arriving_chunks(path, encoding))
    lines = (line for chunk in chunks if isinstance(chunk, str) for line in lines_of(chunk))
    for number, line in enumerate(lines, 1):
        try:
            if line:
                yield number, Sentence(lexer.cut(line).tokens)
        except FastpcfgError as error:
            raise FastpcfgError(
                f"{name_of(path)}, line {number}{str(error).removeprefix('line 1')}"
            ) from None


def _with_brackets(tokens: list[str], place: str) -> Sentence:
    words: list[str] = []
    brackets: list[Span] = []
    opened: list[int] = []
    for piece in (piece for token in tokens for piece in _PIECE.findall(token)):
        if piece == "(":
            opened.append(len(words))
        elif piece != ")":
            words.append(piece)
        elif not opened:
            raise FastpcfgError(f"{place}: a bracket is closed that was not opened")
        elif len(words) - (start := opened.pop()) > 1:
            brackets.append((start, len(words)))
    if opened:
        raise FastpcfgError(f"{place}: a bracket is not closed")
    return Sentence(words, brackets=brackets)
