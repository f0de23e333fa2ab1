"""EVALB's settings, and the files that hold them."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from fastpcfg.errors import FastpcfgError
from fastpcfg.files import StrPath, check_not_utf16, decoding

_NUMBERS = {b"DEBUG": "debug", b"MAX_ERROR": "max_errors", b"CUTOFF_LEN": "cutoff", b"LABELED": "labelled"}
_LABELS = {
    b"DELETE_LABEL": "deleted",
    b"DELETE_LABEL_FOR_LENGTH": "deleted_for_length",
    b"QUOTE_LABEL": "quote_labels",
}
_PAIRS = {b"EQ_LABEL": "equal_labels", b"EQ_WORD": "equal_words"}


@dataclass
class Parameters:
    """The defaults are EVALB's. Each pair of equals is held both ways round."""

    debug: int = 0
    max_errors: int = 10
    cutoff: int = 40
    labelled: int = 1
    deleted: set[bytes] = field(default_factory=set)
    deleted_for_length: set[bytes] = field(default_factory=set)
    quote_labels: set[bytes] = field(default_factory=set)
    equal_labels: set[tuple[bytes, bytes]] = field(default_factory=set)
    equal_words: set[tuple[bytes, bytes]] = field(default_factory=set)

    def read(self, path: StrPath, warn: Callable[[str], object]) -> None:
        """Applies a parameter file on top of the present settings."""
        with decoding(path), open(path, "rb") as stream:
            content = stream.read()
            check_not_utf16(content, None)
        for number, line in enumerate(content.replace(codecs.BOM_UTF8, b"").splitlines(), 1):
            if line.startswith(b"#") or len(line.rstrip()) < 3:
                continue
            key, *values = line.split()
            shown = line.rstrip().decode(errors="replace")
            if line[:1].isspace():
                key = b""  # EVALB looks for a keyword in the first column only
            if key in _NUMBERS:
                if not (values and re.fullmatch(rb"[-+]?\d{1,18}", values[0])):
                    raise FastpcfgError(f"{path}, line {number}: expected a whole number in {shown!r}")
                setattr(self, _NUMBERS[key], int(values[0]))
            elif key in _LABELS and len(values) == 1:
                getattr(self, _LABELS[key]).add(values[0])
            elif key in _LABELS:
                # EVALB takes a trailing comment for part of the label, which then matches nothing.
                warn(f"{key.decode()} requires one value, so this line has no effect: {shown}")
            elif key in _PAIRS and len(values) == 2:
                getattr(self, _PAIRS[key]).update([tuple(values), tuple(reversed(values))])
            elif key in _PAIRS:
                warn(f"{key.decode()} requires two values")
            else:
                warn(f"Unknown keyword ({shown}) in parameter file")
