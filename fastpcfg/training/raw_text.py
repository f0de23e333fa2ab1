"""The files that EM learns from: sentences, perhaps with some of their brackets, or JSON lines."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from math import inf
from typing import Any

from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.files import StrPath, name_of
from fastpcfg.grammar.lexers import Lexer
from fastpcfg.parsing.sentence import Lattice, Sentence, Span, checked
from fastpcfg.text.chunks import arriving_chunks, lines_of, read_tokenized, whole_lines

_PIECE = re.compile(r"[()]|[^()]+")
_FIELDS = ("tokens", "lattice", "weight", "tags", "require", "forbid", "brackets")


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


def _lines(path: StrPath, encoding: str | None) -> Iterator[str]:
    chunks = whole_lines(path, arriving_chunks(path, encoding))
    return (line for chunk in chunks if isinstance(chunk, str) for line in lines_of(chunk))


def read_lexed(path: StrPath, encoding: str | None, lexer: Lexer) -> Iterator[tuple[int, Sentence]]:
    """As `read_sentences`, in a grammar's own tokens."""
    for number, line in enumerate(_lines(path, encoding), 1):
        try:
            if line:
                yield number, Sentence(lexer.cut(line).tokens)
        except FastpcfgError as error:
            raise FastpcfgError(
                f"{name_of(path)}, line {number}{str(error).removeprefix('line 1')}"
            ) from None


def read_records(path: StrPath, encoding: str | None) -> Iterator[tuple[int, Sentence, float]]:
    """The line number, sentence and weight of each JSON object."""
    for number, line in enumerate(_lines(path, encoding), 1):
        try:
            if line.strip():
                yield number, *_from_record(json.loads(line))
        except json.JSONDecodeError as error:
            raise FastpcfgError(f"{name_of(path)}, line {number}: this is not JSON: {error.msg}") from None
        except (ValueError, OverflowError, RecursionError) as error:
            raise FastpcfgError(f"{name_of(path)}, line {number}: {error}") from None


def _from_record(record: Any) -> tuple[Sentence, float]:
    if not isinstance(record, dict) or ("tokens" in record) == ("lattice" in record):
        raise FastpcfgError('expected an object with either "tokens" or "lattice"')
    # A misspelled key would silently change what is learned.
    for key in record.keys() - _FIELDS:
        raise FastpcfgError(f"the key {key!r} is none of {', '.join(_FIELDS)}")
    fields = {key: value for key, value in record.items() if value is not None or key in _FIELDS[:2]}
    weight = fields.pop("weight", 1)
    if not (isinstance(weight, int | float) and 0 <= weight < inf):
        raise FastpcfgError(f"the weight must be a finite number of at least 0, not {weight!r}")
    for key, value in fields.items():
        if not isinstance(value, list):
            raise FastpcfgError(f"the value of {key!r} must be a list")
    if "lattice" in fields:
        fields["tokens"] = Lattice(fields.pop("lattice"))
    return checked(Sentence(**fields)), float(weight)


def words_of(sentence: Sentence) -> Iterator[Any]:
    """Every word that the sentence may have."""
    for token in sentence.tokens:
        if isinstance(sentence.tokens, Lattice):
            yield from (arc.token for arc in token)  # type: ignore[attr-defined, union-attr]
        else:
            yield from token if isinstance(token, dict) else [token]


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
