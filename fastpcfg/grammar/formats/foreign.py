"""Names the formats that are mistaken for grammars, and cannot be read."""

import os
import re
import zlib

from fastpcfg.errors import GrammarError
from fastpcfg.files import open_bytes

_JAVA_OBJECT = b"\xac\xed\x00\x05"
_XML = re.compile(
    r"\s*+<(?:\?xml|!--|!DOCTYPE|(?:corpus|subcorpus|treebank|alpino_ds)[\s>](?!\s*+(?:::=|-)))"
)
_FEATURES = re.compile(r"^[^#'\"\n]*?\w\[ *+(?:[+-][^\W\d]|[^\W\d]\w*+ *+=)", re.MULTILINE)
_QUOTED_OR_COMMENT = re.compile(r"""(?<![^\s(|=])(?:'[^'\n]*+'|"[^"\n]*+")|#.*""")
_DEFINED = re.compile(r"^[ \t]*+(\S+?)[ \t]*+::=", re.MULTILINE)
_OPERAND = re.compile(r"""(?<![^\s(|])([\w<>-]++)[*+?](?![^\s)|])|[\w"\]][\])]?[\])"][*+?]|\[\^?\w-\w""")
_TREE = re.compile(r"^[ \t]*+(?:[^\s:]++ ?:[ \t]*+)?\(", re.MULTILINE)


def refuse_binary(path: str) -> None:
    if not os.path.isfile(path):
        return  # a pipe can be read only once
    try:
        with open_bytes(path) as stream:
            start = stream.read(4096)
        zipped = start.startswith(b"\x1f\x8b")
        if zipped:
            start = zlib.decompressobj(wbits=31).decompress(start, 4)
    except (OSError, EOFError, zlib.error):
        return  # reading the text reports this
    if start.startswith(_JAVA_OBJECT):
        raise GrammarError(
            "this is a serialized Java object, such as a Berkeley parser's .gr or a Stanford parser's "
            ".ser.gz, which only that parser reads; fastpcfg train makes a model from a treebank"
        )
    if zipped:
        raise GrammarError("this file is gzipped, so its name must end in .gz")


def refuse_markup(text: str) -> None:
    if _XML.match(text):
        name = "Alpino XML" if "<alpino_ds" in text else "TIGER XML" if "<terminals" in text else "XML"
        raise GrammarError(f"this is {name}, not a grammar; grammars are text with a rule a line")


def refuse_operators(text: str) -> None:
    """For rules with `::=`, in which a class or a repeated item would pass for a name."""
    defined, bare = set(_DEFINED.findall(text)), _QUOTED_OR_COMMENT.sub('""', text)
    for match in _OPERAND.finditer(bare):
        if match[1] is None or (match[1] in defined and match[0] not in defined):
            raise GrammarError(
                f"line {bare.count(chr(10), 0, match.start()) + 1}: this repeats an item or has a class. "
                "GBNF needs a file named .gbnf, or format='gbnf'; other such rules need the arrow ->"
            )


def refuse_notation(text: str) -> None:
    """For text that is not in the pcfg format."""
    if not any(arrow in text for arrow in ("->", "→")):
        if _TREE.search(text) and not re.search(r"^[ \t]*+[\d.]++[ \t]|\d[ \t]*+$", text, re.MULTILINE):
            raise GrammarError(
                "this looks like trees, not rules. Elementary trees are for parse, score and fastpcfg.load, "
                "in a file whose name ends in .tag or .tig; a treebank is for fastpcfg train"
            )
    elif (match := _FEATURES.search(text)) and not re.match(r"\s*+[\d.]++\s", match[0]):
        raise GrammarError(
            f"line {text.count(chr(10), 0, match.end()) + 1}: this is a feature grammar, such as NLTK's "
            ".fcfg. Features are not unified here; give each choice of values a symbol, as in NP_sg"
        )
