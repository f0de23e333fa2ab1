"""The sentences that `parse`, `score` and `em` read."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, NamedTuple

import click

from fastpcfg import text
from fastpcfg.errors import FastpcfgError
from fastpcfg.files import read_text
from fastpcfg.text.chunks import read_chunks, read_tokenized

_TREE_START = re.compile(r"\((?:ROOT|TOP|S1?)?\([A-Z]")

file_argument = click.argument("file", default="-")
tokenized_option = click.option(
    "--tokenized", is_flag=True, help="One sentence a line, with spaces between its tokens."
)


def abbreviations_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `abbreviations`: those named one by one, and those of a file."""

    @click.option(
        "--abbreviation", "named", multiple=True, metavar="WORD", help="An abbreviation of your own."
    )
    @click.option("--abbreviations", "listed", metavar="FILE", help="A file of them, one a line.")
    @wraps(command)
    def with_abbreviations(named: tuple[str, ...], listed: str | None, **options: Any) -> None:
        from_file = read_text(listed, options["encoding"]).split() if listed else []
        command(abbreviations=[*named, *from_file], **options)

    return with_abbreviations


class Arrival(NamedTuple):
    """The sentences that can be answered now. For running text, also where each token lies."""

    sentences: Sequence[list[str] | FastpcfgError]
    offsets: list[list[tuple[int, int]]] | None


def arrivals(
    file: str, tokenized: bool, encoding: str | None, abbreviations: Sequence[str] = ()
) -> Iterator[Arrival]:
    """Warns if the input starts as a treebank does, since its brackets and labels would pass for words."""
    first = None
    for arrival in _arrivals(file, tokenized, encoding, abbreviations):
        if not first:
            first = next(filter(None, arrival.sentences), None)
            if isinstance(first, list) and _TREE_START.match("".join(first[:4])):
                click.echo(
                    "Warning: this input looks like trees, but is read as sentences. "
                    "`fastpcfg convert --clean --to tokens` gives a treebank's words",
                    err=True,
                )
        yield arrival


def _arrivals(
    file: str, tokenized: bool, encoding: str | None, abbreviations: Sequence[str] = ()
) -> Iterator[Arrival]:
    if tokenized:
        return (Arrival(lines, None) for lines in read_tokenized(file, encoding))
    return (
        Arrival(
            list(map(text.words_of, sentences)),
            [[token[1:] for token in sentence] for sentence in sentences],
        )
        for sentences in text.stream(read_chunks(file, encoding), abbreviations)
        if sentences
    )
