"""Tells from the first bytes of a file whether it holds trees, or which other format it is in."""

import re
import zlib

START_BYTES = 1 << 13

_GZIP = b"\x1f\x8b"
_JAVA_OBJECT = b"\xac\xed\x00\x05"
_TREE = re.compile(
    rb'^(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[ \t]*+\(\s*+[^\s()]*+\s*+\(|"children"\s*:|"tree"\s*:',
    re.MULTILINE,
)
_CONVERT = "convert it to bracketed trees first"
_NOT_TREES = "it holds rules, not trees"
_OTHER_FORMATS = [
    (rb"<alpino(?:_ds)?\b", f"Alpino XML; {_CONVERT}"),
    (
        rb"<(?:terminals|subcorpus)\b|<graph\s+root|<corpus\b[^>]*>\s*<(?:head|body)\b",
        f"TIGER XML; {_CONVERT}",
    ),
    (rb"^#(?:BOS|FORMAT) \d", f"in NEGRA's export format; {_CONVERT}"),
    (rb"^1\t(?:[^\t\n]*\t){8}", "in CoNLL format, which has dependencies and no phrases"),
    (rb"^[^\s#]+\[[^]\n]*[=+?][^\n]*->|^[^\s#]+ *-> .*\w\[\w+ *=", f"a feature grammar; {_NOT_TREES}"),
    (rb"^\S+_\d+ -> \S+_\d+ ", f"a Berkeley parser grammar; {_NOT_TREES}"),
    (rb"^(?:[\d.e-]+\s+){0,2}[^\s#<(]+[ \t]+--?> ", f"a grammar; {_NOT_TREES}"),
]


def shows_trees(start: bytes) -> bool:
    # Without its zeros, UTF-16 passes too, so that reading it gives the advice about encodings.
    return _TREE.search(start.replace(b"\0", b"")) is not None


def other_format(start: bytes) -> str | None:
    """What completes "this file is", for a format that is known and cannot be read as trees."""
    if zipped := start.startswith(_GZIP):
        try:
            start = zlib.decompressobj(wbits=31).decompress(start, START_BYTES)
        except zlib.error:
            return None
    if start.startswith(_JAVA_OBJECT):
        return f"a Java object, such as a Berkeley parser grammar (.gr); {_NOT_TREES}"
    if zipped:
        return "gzipped; unzip it, or give it a name that ends in .gz"
    if shows_trees(start) or re.search(rb"^(?:\xef\xbb\xbf)?[ \t]*\(", start, re.MULTILINE):
        return None
    return next((name for mark, name in _OTHER_FORMATS if re.search(mark, start, re.MULTILINE)), None)
