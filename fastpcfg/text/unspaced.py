"""Noticing text in a script without spaces between its words, which the tokenizer cannot divide."""

import re
from collections.abc import Sequence
from itertools import pairwise

from fastpcfg.errors import UnsupportedError
from fastpcfg.text.tokens import Token

# Kana and Han, then Thai, Lao, Burmese and Khmer, whose words have more characters.
_SHORT_WORDS = "\u3005\u3041-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
_RUN = re.compile(f"(?P<short>[{_SHORT_WORDS}]+)|[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]+")

_NEEDS_TOKENS = (
    "this text needs tokens, as it has no spaces between its words (Japanese, Chinese, Thai): "
    "divide it with a tokenizer for its language, and give them with --tokenized or as a list"
)


def words_of(sentence: Sequence[Token]) -> list[str] | UnsupportedError:
    """A sentence of `split` or `stream` as `Parser.parse_many` takes it, or why it cannot be parsed."""
    words = [token.text for token in sentence]
    if "".join(words).isascii() or not _is_unspaced(sentence):
        return words
    return UnsupportedError(_NEEDS_TOKENS)


def _is_unspaced(sentence: Sequence[Token]) -> bool:
    """Whether the sentence is mostly in such a script, and nobody has put spaces between its words."""
    runs = [run for token in sentence for run in _RUN.finditer(token.text)]
    size = sum(len(run[0]) / (1 if run["short"] else 2.5) for run in runs)
    others = sum(token.text[0].isalpha() and not _RUN.search(token.text) for token in sentence)
    if size < 3 or size < 2 * others or others > 2 * len(runs) + 1:
        return False
    spaces = sum(before.end < token.start for before, token in pairwise(sentence))
    return size > 5 * spaces
