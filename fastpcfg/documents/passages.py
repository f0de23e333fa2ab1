"""A document's sentences, each with its place and its own text, in runs that span documents."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, tee
from typing import Any, TypeVar

from fastpcfg import limits
from fastpcfg import text as running_text
from fastpcfg.documents.sources import Document
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.grammar.lexers import Lexer
from fastpcfg.text.chunks import PAUSED, SEPARATORS, TOKEN, WAITING, Chunk, LongLineError, Lull, lines_of

Reply = TypeVar("Reply")
Tokens = list[str] | FastpcfgError


@dataclass(slots=True)
class Passage:
    """A sentence as it is written. Offsets count characters from the start of its document.

    `number` counts from 1 in each document. `touches_next` says that no white space follows it.
    """

    document: Any
    number: int
    tokens: Tokens
    text: str = ""
    start: int = 0
    spans: list[tuple[int, int]] | None = None  # or else spaces divide the tokens
    touches_next: bool = False

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Where each token starts and ends."""
        if self.spans is not None:
            return self.spans
        return [(self.start + token.start(), self.start + token.end()) for token in TOKEN.finditer(self.text)]

    def written(self, start: int, end: int) -> str:
        return self.text[start - self.start : end - self.start]

    def place(self) -> dict[str, Any]:
        """What a JSON record says of it."""
        return {
            "document": self.document,
            "sentence": self.number,
            "text": self.text,
            "offsets": self.offsets,
        }


# Cuts the chunks of the document with that id into sentences, and passes on each WAITING.
Divide = Callable[[Any, Iterable[Chunk]], Iterator[Passage | Lull]]


def running_sentences(
    document: Any, chunks: Iterable[Chunk], abbreviations: Sequence[str] = ()
) -> Iterator[Passage | Lull]:
    fed: deque[Any] = deque()
    completed = running_text.stream(iter(fed.popleft, None), abbreviations)
    held, first, number = "", 0, 0  # the text from the offset `first` on
    for chunk in chain(chunks, [None]):
        if chunk is WAITING:
            yield WAITING
            continue
        if isinstance(chunk, LimitError):
            raise chunk
        fed.append("" if chunk is PAUSED else chunk)
        held += fed[0] or ""
        end = first
        for sentence in next(completed):
            number, start, end = number + 1, sentence[0].start, sentence[-1].end
            text, following = held[start - first : end - first], held[end - first : end - first + 1]
            spans = [token[1:] for token in sentence]
            words = running_text.words_of(sentence)
            yield Passage(document, number, words, text, start, spans, bool(following.strip()))
        held, first = held[end - first :], end
        if chunk is PAUSED:
            yield WAITING


def tokenized_sentences(document: Any, chunks: Iterable[Chunk]) -> Iterator[Passage | Lull]:
    """One for each line, and so one for a document that is an empty line or cell."""
    number = offset = 0
    skipped: list[LongLineError] = []
    for chunk in chunks:
        if isinstance(chunk, Lull):
            yield WAITING
        elif isinstance(chunk, LongLineError):
            number += 1
            skipped.append(chunk)
            yield Passage(document, number, chunk)
        else:
            offset, skipped = offset + sum(line.characters for line in skipped), []
            for line in lines_of(chunk):
                number, text = number + 1, line.strip(SEPARATORS)
                yield Passage(document, number, TOKEN.findall(text), text, offset + line.find(text))
                offset += len(line) + 1


def lexed_sentence(document: Any, chunks: Iterable[Chunk], lexer: Lexer) -> Iterator[Passage | Lull]:
    """The whole document, in a grammar's own tokens."""
    parts, size = [], 0
    for chunk in chunks:
        if isinstance(chunk, Lull):
            yield WAITING
        elif isinstance(chunk, LimitError) or (size := size + len(chunk)) > limits.LINE_CHARACTERS:
            fault = LimitError(f"the text is past the limit of {limits.LINE_CHARACTERS:,} characters")
            yield Passage(document, 1, fault)
            return
        else:
            parts.append(chunk)
    text = "".join(parts)
    try:
        tokens, offsets = lexer.cut(text)
    except FastpcfgError as error:
        yield Passage(document, 1, error, text, 0, [])
    else:
        yield Passage(document, 1, tokens, text, 0, offsets)


def divider(lexer: Lexer | None, abbreviations: Sequence[str]) -> Divide:
    """For text that is not tokenized."""
    if lexer:
        return partial(lexed_sentence, lexer=lexer)
    return partial(running_sentences, abbreviations=abbreviations)


def passages(
    documents: Iterable[Document | Lull], divide: Divide, marks_ends: bool = False
) -> Iterator[Passage | Lull]:
    """With `marks_ends`, each document ends with an empty passage of number 0, so that none is missed."""
    for document in documents:
        if isinstance(document, Lull):
            yield WAITING
            continue
        if isinstance(document.chunks, FastpcfgError):
            yield Passage(document.id, 1, document.chunks)
        else:
            yield from divide(document.id, document.chunks)
        if marks_ends:
            yield Passage(document.id, 0, [])


def runs(stream: Iterable[Passage | Lull]) -> Iterator[Iterator[Passage]]:
    """Each run can be read to its end without waiting. A fault is raised after the run before it."""

    def ending_runs_at_faults() -> Iterator[Any]:
        try:
            yield from stream
        except (FastpcfgError, OSError):
            yield WAITING
            raise

    return (run for kind, run in groupby(ending_runs_at_faults(), type) if kind is Passage)


def answered(
    run: Iterable[Passage], answer: Callable[[Iterator[Tokens]], Iterable[Reply]]
) -> Iterator[tuple[Reply, Passage]]:
    """Each passage after the reply to it, from a call such as `Parser.parse_many`."""
    asked, kept = tee(run)
    return zip(answer(passage.tokens for passage in asked), kept)
