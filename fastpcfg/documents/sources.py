"""Where documents come from: files, their lines or their rows, and the caller's own strings."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastpcfg.documents.paths import document_files
from fastpcfg.documents.tables import read_rows, refuse_table
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.files import Paths
from fastpcfg.text.chunks import WAITING, Chunk, Lull, arriving_chunks, lines_of, whole_lines

Texts = Mapping[Any, str] | Iterable[tuple[Any, str] | str]


class Document(NamedTuple):
    """Its text comes in chunks, to be read before the next document. An error says why there is none."""

    id: Any
    chunks: Iterable[Chunk] | FastpcfgError


@dataclass(frozen=True)
class FileLayout:
    """How files hold documents: one a file, one a line, or one a row."""

    lines: bool = False
    text_column: str | None = None
    id_column: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.id_column and not self.text_column:
            raise FastpcfgError("an id column needs a text column too")
        if self.lines and self.text_column:
            raise FastpcfgError("documents are either lines or the cells of a text column, not both")

    @property
    def numbers_documents(self) -> bool:
        """Whether each id ends in the number of a line or a row."""
        return self.lines or bool(self.text_column and not self.id_column)

    def files(self, paths: Paths) -> list[str]:
        return document_files(paths, bool(self.text_column), self.encoding)

    def documents(
        self, files: Iterable[str], is_prose: bool = True, is_sentence: Callable[[str], bool] | None = None
    ) -> Iterator[Document | Lull]:
        """A table without its column is refused, unless its first line `is_sentence`."""
        for file in files:
            chunks = arriving_chunks(file, self.encoding)
            if self.text_column:
                yield from _rows(file, chunks, self.text_column, self.id_column)
                continue
            chunks = _unless_a_table(file, chunks, is_sentence)
            if self.lines:
                yield from _lines(file, chunks)
            else:
                yield Document(file, whole_lines(file, chunks) if is_prose else chunks)


def _unless_a_table(
    file: str, chunks: Iterator[Chunk], is_sentence: Callable[[str], bool] | None
) -> Iterator[Chunk]:
    for chunk in chunks:
        if isinstance(chunk, str) and chunk.strip():
            if not (is_sentence and is_sentence(chunk.lstrip().partition("\n")[0])):
                refuse_table(file, chunk)
            yield chunk
            yield from chunks
        else:
            yield chunk


def _lines(file: str, chunks: Iterable[Chunk]) -> Iterator[Document | Lull]:
    number = 0
    for chunk in chunks:
        if isinstance(chunk, LimitError):
            number += 1
            yield Document(f"{file}:{number}", chunk)
        elif isinstance(chunk, Lull):
            yield WAITING
        else:
            for line in lines_of(chunk):
                number += 1
                yield Document(f"{file}:{number}", [line])


def _rows(
    file: str, chunks: Iterable[Chunk], text_column: str, id_column: str | None
) -> Iterator[Document | Lull]:
    number = 0
    for row in read_rows(file, chunks, text_column, id_column):
        if isinstance(row, Lull):
            yield WAITING
        else:
            number += 1
            text, name = row
            yield Document(f"{file}:{number}" if name in (None, "") else name, [text])


def read_documents(
    paths: Paths,
    lines: bool = False,
    text_column: str | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
) -> Iterator[tuple[Any, str]]:
    """The id and the text of each file, line or row of files, folders and glob patterns, one at a time."""
    layout = FileLayout(lines, text_column, id_column, encoding)
    for document in layout.documents(layout.files(paths)):
        if isinstance(document, Document):
            if isinstance(document.chunks, FastpcfgError):
                raise type(document.chunks)(f"{document.id}: {document.chunks}")
            yield document.id, "".join(chunk for chunk in document.chunks if isinstance(chunk, str))


def given_documents(texts: Texts) -> Iterator[Document]:
    """From a mapping, pairs of an id and a text, or bare texts, whose id is their index."""
    if isinstance(texts, str | bytes | os.PathLike) or hasattr(texts, "columns"):
        raise FastpcfgError(
            f"expected many texts, not a {type(texts).__name__}: give a dict, a list or a table's column, "
            "or fastpcfg.read_documents(path); parse_text takes one string"
        )
    items = texts.items() if hasattr(texts, "items") else texts
    return (
        _given(*item) if isinstance(item, tuple | list) and len(item) == 2 else _given(index, item)
        for index, item in enumerate(items)
    )


def _given(name: Any, text: object) -> Document:
    if isinstance(text, str):
        return Document(name, [text])
    if text is None or str(text) in ("nan", "<NA>"):  # as pandas has an empty cell
        return Document(name, [])
    return Document(name, FastpcfgError(f"the text is a {type(text).__name__}, and not a string"))
