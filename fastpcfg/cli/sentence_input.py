"""The documents and sentences that `parse`, `score` and `search` read."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any

import click

from fastpcfg.documents.passages import (
    Passage,
    divider,
    passages,
    runs,
    tokenized_sentences,
)
from fastpcfg.documents.sources import FileLayout
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.files import read_text
from fastpcfg.grammar.lexers import CHARACTERS
from fastpcfg.text.chunks import TOKEN, Lull

if TYPE_CHECKING:
    from fastpcfg.parser import Parser

_TREE_START = re.compile(r"\((?:ROOT|TOP|S1?)?\([A-Z]")

inputs_argument = click.argument("inputs", nargs=-1, metavar="[FILE_OR_FOLDER]...")


@dataclass(frozen=True)
class Reading:
    """What the options say about the input."""

    layout: FileLayout
    tokenized: bool
    abbreviations: Sequence[str]

    @property
    def is_asked_for(self) -> bool:
        return bool(self.tokenized or self.layout.lines or self.layout.text_column)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `reading`. It must have the option `encoding` too."""

    @click.option("--tokenized", is_flag=True, help="One sentence a line, with spaces between its tokens.")
    @click.option("--lines", is_flag=True, help="Each line is a document.")
    @click.option(
        "--text-column",
        metavar="NAME",
        help="Each row of CSV, TSV or JSON lines is a document, with this text.",
    )
    @click.option("--id-column", metavar="NAME", help="The column that names each of those documents.")
    @click.option(
        "--abbreviation", "named", multiple=True, metavar="WORD", help="An abbreviation of your own."
    )
    @click.option("--abbreviations", "listed", metavar="FILE", help="A file of them, one a line.")
    @wraps(command)
    def with_reading(
        tokenized: bool,
        lines: bool,
        text_column: str | None,
        id_column: str | None,
        named: tuple[str, ...],
        listed: str | None,
        **options: Any,
    ) -> None:
        try:
            layout = FileLayout(lines, text_column, id_column, options["encoding"])
        except FastpcfgError as error:
            raise click.UsageError(f"{error}; see --lines, --text-column and --id-column") from None
        from_file = read_text(listed, options["encoding"]).split() if listed else []
        command(reading=Reading(layout, tokenized, [*named, *from_file]), **options)

    return with_reading


class SentenceInput:
    """The sentences of the files, folders and patterns given, or else of standard input."""

    def __init__(self, inputs: Sequence[str], reading: Reading, parser: "Parser") -> None:
        self.reading, self.parser, self.files = reading, parser, reading.layout.files(inputs or "-")
        self.lexer = None if reading.tokenized else parser.model.lexer
        self.is_prose = not (reading.tokenized or self.lexer)

    def stream(self, marks_ends: bool = False) -> Iterator[Passage | Lull]:
        reading = self.reading
        divide = tokenized_sentences if reading.tokenized else divider(self.lexer, reading.abbreviations)
        documents = reading.layout.documents(self.files, self.is_prose, self._is_sentence)
        stream = passages(documents, divide, marks_ends)
        return map(self._without_idle_newline, stream) if self.lexer == CHARACTERS else stream

    def runs(self, marks_ends: bool = False) -> Iterator[Iterator[Passage]]:
        """Answer each, and flush, before asking for the next."""
        stream = self.stream(marks_ends)
        return runs(stream if self.lexer else _warning_of_trees(stream))

    def _is_sentence(self, line: str) -> bool:
        """A grammar's own language may look like a table, as JSON does."""
        model: Any = self.parser.model
        if model.lexer:
            return True
        if self.is_prose or model.kind != "grammar":
            return False
        return all(token in model.grammar.token_ids for token in TOKEN.findall(line))

    def _without_idle_newline(self, passage: Passage | Lull) -> Passage | Lull:
        """Editors and `echo` end a text with one, which a grammar over characters may have no rule for."""
        if isinstance(passage, Passage) and isinstance(passage.tokens, list) and passage.text.endswith("\n"):
            with suppress(LimitError):
                if not self.parser.recognize(passage.tokens):
                    shorter = passage.tokens[:-1], passage.text[:-1], 0, passage.offsets[:-1]
                    return Passage(passage.document, 1, *shorter)
        return passage

    def show_error(self, passage: Passage, error: str) -> None:
        document = f"{passage.document}, " if self._has_many_documents else ""
        unit = "line" if self.reading.tokenized else "sentence"
        click.echo(f"{document}{unit} {passage.number}: {error}", err=True)

    @cached_property
    def _has_many_documents(self) -> bool:
        return bool(len(self.files) > 1 or self.reading.layout.lines or self.reading.layout.text_column)


def _warning_of_trees(stream: Iterable[Passage | Lull]) -> Iterator[Passage | Lull]:
    """If the input starts as a treebank does, since its brackets and labels would pass for words."""
    stream = iter(stream)
    for first in stream:
        tokens = first.tokens if isinstance(first, Passage) else None
        if isinstance(tokens, list) and _TREE_START.match("".join(tokens[:4])):
            click.echo(
                "Warning: this input looks like trees, but is read as sentences. "
                "`fastpcfg convert --clean --to tokens` gives a treebank's words",
                err=True,
            )
        yield first
        if tokens:
            yield from stream
