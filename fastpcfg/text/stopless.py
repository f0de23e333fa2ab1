"""Sentences that begin within a line though no stop comes before them."""

import re

from fastpcfg.text.boundaries import FACE, QUOTES
from fastpcfg.text.window import Window
from fastpcfg.text.words import LABELLED, OPENERS, UNFINISHED

_ENDING = re.compile(
    r"(?P<date>\d\d?/\d\d?/\d{2,4})|(?P<rule>[-*=_~]{5,})|(?P<address>https?://.+|[^@]+@.+)|" + FACE.pattern
)


def starts_item(window: Window) -> bool:
    """Whether the number labels an item: the first after a colon, or the one after this sentence's own."""
    before, number = window[-1], int(window[0])
    if before == ":":
        is_due = number == 1 and not window[-2].isdigit()
    else:
        label = window.opening(2)
        is_due = label in ([str(number - 1), "."], [str(number - 1), ")"])
    if not is_due or before in LABELLED or before in UNFINISHED or window.is_glued(0):
        return False
    if not (window[1] in (".", ")") and window.is_glued(1) and window[2][:1].isalpha()):
        return False
    if window[1] == ".":
        return True
    # Items such as 1) are as often the parts of one sentence, and then have commas between them.
    following = window.find(str(number + 1), 2, 30) if before == ":" else 0
    return window[2][0].isupper() and (following is None or window[following - 1] not in (",", ";"))


def follows_heading(window: Window) -> bool:
    """For a word such as The: whether it comes straight after a heading or a sentence that lacks its stop."""
    before = window[-1]
    if not before[-1:].isalnum() or before in OPENERS or before in UNFINISHED or window.is_glued(0):
        return False
    if before.isupper() or (not before[0].isalpha() and not window[-2]):  # a speaker, or a section's number
        return False
    return window[1].islower() and window[1] not in ("and", "of")


def in_place_of_stop(window: Window) -> int:
    """How many tokens from here on end a sentence, where something else does the work of its stop."""
    if window[0] in ("--", "–", "—"):  # speech that is broken off
        is_closed = window[1] in QUOTES and window.is_glued(1) and not window.is_glued(2)
        return 2 if is_closed and (window[2] in QUOTES or (_opens(window[2]) and window[2] != "I")) else 0
    match = _ENDING.fullmatch(window[0])
    if not match:
        return 0
    if match["date"]:
        length = 3 if window[2] in ("AM", "PM") else 2
        is_stamp = ":" in window[1] and window[-1] not in UNFINISHED
        return length if is_stamp and window[length].istitle() else 0
    if match["rule"]:
        return bool(window[-1]) and not window.is_glued(1) and not window[1][:1].islower()
    if match["address"] and window[1] == ">":
        return 2 if window[2].istitle() or _ENDING.fullmatch(window[2]) else 0
    if match["address"] and window[1].startswith("http"):
        return 1
    return bool(window[-1]) and _opens(window[1])


def _opens(word: str) -> bool:
    return word in OPENERS and word.istitle()
