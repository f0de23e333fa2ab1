"""Reading text, and writing files so that a failure loses nothing."""

import errno
import glob
import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from fastpcfg import limits
from fastpcfg.errors import FastpcfgError, LimitError

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]

# UTF-8, with or without the byte order mark that Windows editors add.
DEFAULT_ENCODING = "utf-8-sig"


def expand_paths(
    paths: Paths, choose: Callable[[list[str]], list[str]], error: type[FastpcfgError] = FastpcfgError
) -> list[str]:
    """The files of each path or pattern, in sorted order. Of a folder's, those that `choose` keeps."""

    def files_under(path: str) -> list[str]:
        if path == "-" or not os.path.isdir(path):
            return [path]
        everything = sorted(glob.glob(os.path.join(glob.escape(path), "**"), recursive=True))
        if files := [file for file in everything if os.path.isfile(file) and not file.endswith("~")]:
            return choose(files)
        raise error(f"{path}: the folder has no files")

    files: list[str] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.fspath(given)
        if path == "-" or os.path.exists(path):
            matches = [path]
        elif not (matches := sorted(glob.glob(path, recursive=True))):
            raise error(f"{path}: no such file or folder")
        # A pattern such as ** matches a folder and also what is in it.
        files += dict.fromkeys(file for match in matches for file in files_under(match))
    return files


def open_bytes(path: StrPath) -> io.BufferedIOBase:
    return gzip.open(path) if os.fspath(path).endswith(".gz") else open(path, "rb")


def name_of(path: StrPath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def open_source(path: StrPath) -> io.BufferedIOBase:
    """As `open_bytes`, but "-" is standard input."""
    return open(sys.stdin.fileno(), "rb", closefd=False) if path == "-" else open_bytes(path)


@contextmanager
def decoding(name: StrPath) -> Iterator[None]:
    """Turns a failure to unzip or decode the named input into a message for the user."""
    try:
        yield
    except UnicodeError as error:
        raise FastpcfgError(
            f"{name} is not in the expected text encoding ({error}); name its encoding, "
            "as in encoding='latin-1' or --encoding utf-16 (--model-encoding for the grammar that parses)"
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FastpcfgError(f"{name} is not a whole gzip file ({error})") from None


def check_not_utf16(start: bytes, encoding: str | None) -> None:
    """UTF-16 without a byte order mark can be valid UTF-8, and would be misread without any error."""
    if encoding is None and start[:8].count(0) >= 3:
        raise UnicodeError("every other byte is zero, as in utf-16, or utf-16-le without a byte order mark")


@contextmanager
def open_text(path: StrPath, encoding: str | None) -> Iterator[IO[str]]:
    with decoding(name_of(path)), open_source(path) as source:
        check_not_utf16(source.peek(8), encoding)  # type: ignore[attr-defined]
        yield io.TextIOWrapper(source, encoding or DEFAULT_ENCODING)  # type: ignore[type-var]


def read_text(path: StrPath, encoding: str | None = None, errors: str = "strict") -> str:
    """The text of a plain or gzipped file, with every line end as a newline."""
    with decoding(path), open_bytes(path) as stream:
        content, size = io.BytesIO(), os.fstat(stream.fileno()).st_size
        # A pipe or a gzipped file shows its size only as it is read.
        while max(size, content.tell()) <= limits.GRAMMAR_BYTES:
            if not content.write(stream.read(1 << 20)):
                check_not_utf16(content.getbuffer()[:8].tobytes(), encoding)
                content.seek(0)
                return io.TextIOWrapper(content, encoding or DEFAULT_ENCODING, errors).read()
    raise LimitError(f"{path} is larger than the limit of {limits.GRAMMAR_BYTES:,} bytes")


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuses, before any long work, an output that cannot be written or that is an input."""
    if path == "-":
        raise FastpcfgError("cannot write this to standard output; name a file")
    folder = os.path.dirname(os.path.realpath(path))
    if not (os.path.exists(path) or os.path.isdir(folder)):
        raise FastpcfgError(f"cannot write {path}: the folder {folder} does not exist")
    if os.path.isdir(path):
        raise FastpcfgError(f"cannot write {path}: it is a folder")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise FastpcfgError(f"cannot write {path}: it is read-only")
    if (os.path.isfile(path) or not os.path.exists(path)) and not os.access(folder, os.W_OK):
        raise FastpcfgError(f"cannot write {path}: the folder {folder} is read-only")
    for source in inputs if os.path.isfile(path) else ():
        given = sys.stdin.fileno() if source == "-" else source
        if os.path.exists(given) and os.path.samefile(path, given):
            raise FastpcfgError(f"cannot write {path}: it is also an input; choose another name")


@contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete, and otherwise leaves no trace."""
    check_output(path)
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device has no old contents to keep, and must not be renamed over.
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    partial = f"{target}.{os.urandom(4).hex()}.partial"
    try:
        with open(partial, "xb") as stream:
            if os.path.exists(target):
                os.chmod(partial, os.stat(target).st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(partial, target)
    except OSError as error:
        if error.filename == partial or (error.errno in (errno.ENOSPC, errno.EFBIG) and not error.filename):
            error.filename = os.fspath(path)
        raise
    finally:
        if os.path.exists(partial):
            os.remove(partial)
