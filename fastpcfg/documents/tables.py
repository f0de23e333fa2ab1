"""The rows of CSV, TSV and JSON lines, as they arrive."""

import csv
import json
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Self

from fastpcfg import limits
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.files import name_of
from fastpcfg.text.chunks import WAITING, Chunk, Lull, lines_of

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
DELIMITERS = "\t,;|"
TITLE_LINES = 10  # at most, above the header

# A text and its id, which is None if there is none.
Row = tuple[str, Any]


def is_named_as_table(file: str, suffixes: tuple[str, ...] = SUFFIXES) -> bool:
    return str(file).lower().removesuffix(".gz").endswith(suffixes)


def refuse_table(file: str, start: str) -> None:
    """Raises if the file, which starts so, is a table, whose quotes and braces would pass for words."""
    lines = start.lstrip().split("\n", TITLE_LINES)[:TITLE_LINES]
    if record := _json_object(lines[0]):
        columns = list(record)
    elif is_named_as_table(file, JSON_SUFFIXES):
        raise FastpcfgError(f"{file} is named as JSON. With --text-column, {_not_an_object(lines[0])}")
    elif is_named_as_table(file):
        columns = _likeliest_header(lines)
    else:
        columns = _likeliest_header([lines[0][:1000]])
        columns = columns if len(columns) > 1 and "text" in map(str.lower, columns) else []
    if columns:
        raise FastpcfgError(
            f"{name_of(file)} is a table: name the column of its text with --text-column (in Python, "
            f"text_column=). {_listing(columns)}"
        )


def read_rows(
    file: str, chunks: Iterable[Chunk], text_column: str, id_column: str | None
) -> Iterator[Row | Lull]:
    """The rows that are not empty. A flaw raises an error that names its line."""
    lines = _Lines(chunks)
    try:
        first = next(filter(str.strip, lines), None)
        if first is None:
            return
        lines.put_back([first])
        is_json = first.lstrip().startswith(("{", "[{")) or first.strip() == "["
        is_json = is_json or is_named_as_table(file, JSON_SUFFIXES)
        for row in (_json_rows if is_json else _delimited_rows)(lines, text_column, id_column):
            if row:
                yield row
            if lines.would_wait():
                yield WAITING
    except (_TableError, LimitError) as error:
        raise FastpcfgError(f"{name_of(file)}, line {lines.row_start}: {error}") from None


class _TableError(Exception):
    pass


class _Lines:
    """Counts lines, takes them back, and knows whether the next has arrived."""

    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self.chunks, self.count, self.row_start = iter(chunks), 0, 1
        self.ready: deque[str] = deque()
        self.taken: list[str] = []  # for this row

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        while not self.ready:
            self._add(next(self.chunks))
        self.count += 1
        self.taken.append(self.ready.popleft())
        return self.taken[-1]

    def start_row(self) -> None:
        self.row_start, self.taken = self.count + 1, []

    def put_back(self, lines: Sequence[str]) -> None:
        self.ready.extendleft(reversed(lines))
        self.count -= len(lines)

    def would_wait(self) -> bool:
        self.start_row()
        if self.ready or (chunk := next(self.chunks, None)) is None:
            return False
        self._add(chunk)
        return not self.ready

    def _add(self, chunk: Chunk) -> None:
        if isinstance(chunk, LimitError):
            raise chunk
        if isinstance(chunk, str):
            # Joined files hold byte order marks.
            self.ready.extend(f"{line.removeprefix(chr(0xFEFF))}\n" for line in lines_of(chunk))


def _listing(columns: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in columns[:100] if name.strip())
    return f"Its columns are {shown}" + ", ..." * (len(columns) > 100)


def _find(name: str, columns: Sequence[str]) -> int:
    """The column that is spelled so, or failing that, the one that differs only in case and spaces."""
    found = [at for at, column in enumerate(columns) if column == name] or [
        at for at, column in enumerate(columns) if column.strip().lower() == name.strip().lower()
    ]
    if len(found) != 1:
        count = "more than one" if found else "no"
        raise _TableError(f"the table has {count} column {name!r}. {_listing(columns)}")
    return found[0]


def _json_object(line: str) -> dict[str, Any] | None:
    try:
        return json.loads(line) if line.lstrip().startswith("{") else None
    except (ValueError, RecursionError):
        return None


def _not_an_object(line: str) -> str:
    return (
        f"JSON must have one whole object a line, and not {line.strip()[:40]!r}; "
        "`jq -c '.[]'` makes such lines of an array"
    )


def _json_rows(lines: _Lines, text_column: str, id_column: str | None) -> Iterator[Row | None]:
    """The first object's keys are the columns."""
    text_key = id_key = None
    lacking = 0
    lines.start_row()
    for line in lines:
        if not line.strip():
            yield None
            continue
        if (record := _json_object(line)) is None:
            raise _TableError(_not_an_object(line))
        if text_key is None:
            keys = list(record)
            text_key, id_key = keys[_find(text_column, keys)], id_column and keys[_find(id_column, keys)]
        lacking += text_key not in record
        text, name = record.get(text_key), record.get(id_key) if id_key else None
        if isinstance(text, list | dict) or isinstance(name, list | dict):
            key = text_key if isinstance(text, list | dict) else id_key
            raise _TableError(f"{key!r} holds a list or an object, and not a string")
        yield "" if text is None else str(text), str(name) if isinstance(name, float) else name
    if lacking:
        warnings.warn(f"objects without the key {text_key!r}, taken as empty: {lacking:,}", stacklevel=2)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _likeliest_header(lines: Sequence[str]) -> list[str]:
    """For a message: the first of the lines that has several cells."""
    for line in lines:
        cells = max((_cells(line, delimiter) for delimiter in DELIMITERS), key=_filled)
        if _filled(cells) > 1:
            return cells
    return _cells(lines[0], ",")


def _header(lines: _Lines, text_column: str) -> tuple[list[str], str]:
    """The first line that has the column, below any narrower title, and the delimiter that gives it."""
    above: list[str] = []
    for line in islice(filter(lambda line: line.strip(DELIMITERS + " \n"), lines), TITLE_LINES):
        readings = [
            (cells, delimiter)
            for delimiter in DELIMITERS
            for cells in [_cells(line, delimiter)]
            if text_column.strip().lower() in [cell.strip(' "').lower() for cell in cells]
            and all(_filled(_cells(title, delimiter)) < _filled(cells) for title in above)
        ]
        if readings:
            lines.row_start = lines.count
            cells, delimiter = max(readings, key=lambda reading: len(reading[0]))
            # Nothing divides the rows of a table of one column.
            return cells, delimiter if len(cells) > 1 else "\x1f"
        above.append(line)
    raise _TableError(
        f"the table has no column {text_column!r}. {_listing(_likeliest_header(above or ['']))}"
    )


def _delimited_rows(lines: _Lines, text_column: str, id_column: str | None) -> Iterator[Row | None]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    header, delimiter = _header(lines, text_column)
    columns = [name.strip(' "') if name.startswith(' "') else name for name in header]
    text_at, id_at = _find(text_column, columns), _find(id_column, columns) if id_column else None
    is_spaced = len(header) > 1 and header[1].startswith(" ")
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    yield None
    while (cells := _next_cells(reader, lines, len(header))) is not None:
        if not "".join(cells).strip() or (cells == header and len(header) > 1):  # as joined files have
            yield None
        elif len(cells) <= max(text_at, id_at or 0) or "".join(cells[len(header) :]).strip():
            raise _TableError(
                f"the header has {len(header)} cells and this row {len(cells)}; "
                f"a cell that holds {delimiter!r} or a line break must be in double quotes"
            )
        else:
            yield cells[text_at], None if id_at is None else cells[id_at].strip()


def _next_cells(reader: Any, lines: _Lines, width: int) -> list[str] | None:
    """Spreadsheets quote the cells of TSV. In other TSV a quote is text, and each line is a whole row."""
    delimiter, fault = reader.dialect.delimiter, None
    try:
        cells = next(reader, None)
    except csv.Error as error:
        cells, fault = None, error
    if delimiter == "\t" and (fault or len(lines.taken) > 1):
        first, *others = (line.count("\t") == width - 1 for line in lines.taken)
        if first and (fault or any(others)):
            lines.put_back(lines.taken[1:])
            return lines.taken[0].removesuffix("\n").split("\t")
    if fault:
        raise _TableError(
            "a cell opens with a double quote, and does not end with one; "
            "put the whole cell in quotes, and double those inside it"
        )
    return cells
