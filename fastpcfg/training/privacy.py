"""Words that can identify a person or open an account, and so never enter a model."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

# These shapes are private wherever they stand.
_CONTACT = re.compile(
    r"""
      (?:[@＠]|%40|&\#64;)\w | \w[@＠]          # e-mail addresses, their halves, and user names
    | [\[({](?:at|dot)[\])}] | -L[RSC]B-(?:at|dot)-R[RSC]B-  # name[at]example.org
    | \d(?:\D{0,6}\d){6}                        # seven digits: telephone, card and account numbers
    | \d{3}[-.][A-Z0-9]{3}[-.]?[A-Z0-9]{4}      # 800-EXAMPLE
    | ://|https?:|www\.                         # web addresses, which can hold names and keys
    | \d-\d{4}                                  # extensions
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ADDRESS = re.compile(
    r"""
      \w(?:[.．]|\[\.\]|-LSB-\.-RSB-)[^\W\d_]{2}  # a host in any domain, or a file
    | \d(?:\.\d{1,3}){3} | \w::\w | (?::[0-9A-Fa-f]{1,4}){3}  # a host by number
    | ^\W*[/\\~]\w+\\?[/\\]\w | \b[A-Za-z]:\\\w     # a path, which can name its owner
    """,
    re.VERBOSE,
)
_ABBREVIATION = re.compile(r"(?:[^\W\d_]{1,3}\.)+")  # M.Sc., t.ex.
_LONG_RUN = re.compile(r"[A-Z]{20}|[A-Za-z]{32}")
_RUN = re.compile(r"[A-Za-z0-9_]{12,}")
# Where a word would not change from one sort of character to another.
_SEAM = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])")
_PREFIX = 3


def is_private(word: str) -> bool:
    """Errs towards yes: such a word loses little by being parsed through its class."""
    if word.isalpha():
        return len(word) >= 12 and _is_key(word)
    is_address = _ADDRESS.search(word) and not _ABBREVIATION.fullmatch(word)
    return bool(is_address or _CONTACT.search(word)) or _is_key(word)


def _is_key(word: str) -> bool:
    """Longer than words are, or a jumble of cases and digits."""
    if len(word) < 8:
        return False
    is_long = _LONG_RUN.search(word) or any(re.search(r"\d", run) for run in _RUN.findall(word))
    return bool(is_long) or len(_SEAM.findall(word)) >= 4


def masked(word: str) -> str:
    """Of a private word, only the shape. Any other stays as it is."""
    if not is_private(word):
        return word
    return "".join("x" if letter.isalpha() else "0" if letter.isdigit() else letter for letter in word)


def name_filter(words: Iterable[str]) -> Callable[[str], bool]:
    """Passes the names that a program made from `words`, unless they hold a private one.

    A name's own shape does not tell: `rule.NP` looks like a host.
    """
    by_start = defaultdict(set)
    for word in map(str.lower, filter(is_private, words)):
        by_start[word[:_PREFIX]].add(word)

    @cache
    def passes(name: str) -> bool:
        name = name.lower()
        places = ((at, word) for at in range(len(name)) for word in by_start.get(name[at : at + _PREFIX], ()))
        return not (_CONTACT.search(name) or any(name.startswith(word, at) for at, word in places))

    return passes
