"""Reading input as it arrives, so that a batch never waits for a line that has not been written."""

import codecs
import io
import os
import re
import select
import stat
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Final

from fastpcfg import limits
from fastpcfg.errors import LimitError
from fastpcfg.files import DEFAULT_ENCODING, StrPath, check_not_utf16, decoding, name_of, open_source

CHUNK_BYTES = 1 << 18
# A writer that is silent for this long is taken to be waiting for an answer.
PAUSE_SECONDS = 0.25

# Only these separate tokens: a no-break space is part of one. Joined files hold byte order marks.
SEPARATORS = " \t\f\v\ufeff"
TOKEN = re.compile(f"[^{SEPARATORS}]+")


class Lull(Enum):
    """In a stream, says that what has come must be answered, since the next read may block."""

    WAITING = "nothing more has arrived"
    PAUSED = "nor has it after a pause"


WAITING: Final = Lull.WAITING
PAUSED: Final = Lull.PAUSED


class LongLineError(LimitError):
    """Stands for a line that is skipped. Its `characters` are all counted once the next chunk has come."""

    characters = 0


# A string holds whole lines.
Chunk = str | Lull | LongLineError


def lines_of(chunk: str) -> list[str]:
    return chunk.removesuffix("\n").split("\n")


def read_tokenized(path: StrPath, encoding: str | None = None) -> Iterator[list[list[str] | LimitError]]:
    """The tokens of the lines that have arrived. An error stands in the place of a line that is too long."""
    for chunk in arriving_chunks(path, encoding):
        if isinstance(chunk, LimitError):
            yield [chunk]
        elif isinstance(chunk, str):
            yield list(map(TOKEN.findall, lines_of(chunk)))


def whole_lines(path: StrPath, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """For text that cannot do without a line."""
    for chunk in chunks:
        if isinstance(chunk, LimitError):
            raise LimitError(f"{name_of(path)} has a line of over {limits.LINE_CHARACTERS:,} characters")
        yield chunk


def arriving_chunks(path: StrPath, encoding: str | None = None) -> Iterator[Chunk]:
    """As many lines at a time as have arrived, each line end as a newline."""
    text = codecs.getincrementaldecoder(encoding or DEFAULT_ENCODING)()
    decoder = io.IncrementalNewlineDecoder(text, translate=True)
    unfinished: list[str] = []
    size, skipping = 0, None
    if not os.path.isfile(path):
        yield WAITING
    with decoding(name_of(path)), open_source(path) as source:
        data = source.read1(CHUNK_BYTES)
        check_not_utf16(data, encoding)
        while data:
            arrived = decoder.decode(data)
            if skipping:
                skipped, newline, arrived = arrived.partition("\n")
                skipping.characters += len(skipped) + len(newline)
                skipping = None if newline else skipping
            lines, newline, rest = arrived.rpartition("\n")
            if newline:
                yield "".join([*unfinished, lines, newline])
                unfinished, size = [], 0
            if rest:
                unfinished.append(rest)
                size += len(rest)
            if size > limits.LINE_CHARACTERS:
                skipping = LongLineError(
                    f"the line is past the limit of {limits.LINE_CHARACTERS:,} characters"
                )
                skipping.characters, unfinished, size = size, [], 0
                yield skipping
            if _is_silent(source.fileno(), 0):
                yield WAITING
                if not size and _is_silent(source.fileno(), PAUSE_SECONDS):
                    yield PAUSED
            data = source.read1(CHUNK_BYTES)
        if (last := "".join(unfinished) + decoder.decode(b"", final=True)) and not skipping:
            yield last


def _is_silent(descriptor: int, seconds: float) -> bool:
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return False
    # Windows cannot wait on a pipe.
    return os.isatty(descriptor) or os.name == "nt" or not select.select([descriptor], [], [], seconds)[0]
