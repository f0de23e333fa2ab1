"""Reading input as it arrives, so that a batch never waits for a line that has not been written."""

import codecs
import io
import os
import re
import select
import stat
from collections.abc import Iterator

from fastpcfg import limits
from fastpcfg.errors import LimitError
from fastpcfg.files import DEFAULT_ENCODING, StrPath, check_not_utf16, decoding, name_of, open_source

CHUNK_BYTES = 1 << 18
# A writer that is silent for this long is taken to be waiting for an answer.
PAUSE_SECONDS = 0.25

# Only these separate tokens: a no-break space is part of one. Joined files hold byte order marks.
_TOKEN = re.compile(r"[^ \t\f\v\ufeff]+")


def read_chunks(path: StrPath, encoding: str | None = None) -> Iterator[str]:
    """Whole lines, as many at a time as have arrived. An empty chunk says that the writer has paused."""
    for chunk in _chunks(path, encoding):
        if isinstance(chunk, LimitError):
            raise LimitError(f"{name_of(path)} has a line of over {limits.LINE_CHARACTERS:,} characters")
        yield chunk


def read_tokenized(path: StrPath, encoding: str | None = None) -> Iterator[list[list[str] | LimitError]]:
    """The tokens of the lines that have arrived. An error stands in the place of a line that is too long."""
    for chunk in _chunks(path, encoding):
        if isinstance(chunk, LimitError):
            yield [chunk]
        elif chunk:
            yield [_TOKEN.findall(line) for line in chunk.removesuffix("\n").split("\n")]


def _chunks(path: StrPath, encoding: str | None) -> Iterator[str | LimitError]:
    text = codecs.getincrementaldecoder(encoding or DEFAULT_ENCODING)()
    decoder = io.IncrementalNewlineDecoder(text, translate=True)
    unfinished: list[str] = []
    size, skipping = 0, False
    with decoding(name_of(path)), open_source(path) as source:
        data = source.read1(CHUNK_BYTES)
        check_not_utf16(data, encoding)
        while data:
            arrived = decoder.decode(data)
            if skipping:
                _, newline, arrived = arrived.partition("\n")
                skipping = not newline
            lines, newline, rest = arrived.rpartition("\n")
            if newline:
                yield "".join([*unfinished, lines, newline])
                unfinished, size = [], 0
            if rest:
                unfinished.append(rest)
                size += len(rest)
            if size > limits.LINE_CHARACTERS:
                unfinished, size, skipping = [], 0, True
                yield LimitError(f"the line is past the limit of {limits.LINE_CHARACTERS:,} characters")
            elif not size and _has_paused(source.fileno()):
                yield ""
            data = source.read1(CHUNK_BYTES)
        if (last := "".join(unfinished) + decoder.decode(b"", final=True)) and not skipping:
            yield last


def _has_paused(descriptor: int) -> bool:
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return False
    # Windows cannot wait on a pipe.
    return (
        os.isatty(descriptor) or os.name == "nt" or not select.select([descriptor], [], [], PAUSE_SECONDS)[0]
    )
