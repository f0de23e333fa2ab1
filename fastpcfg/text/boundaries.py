"""Whether a sentence ends at a stop, and which of the marks after the stop still belong to it."""

import re

from fastpcfg.text.abbreviations import DOUBTFUL, NUMBERING, Placement
from fastpcfg.text.window import Window
from fastpcfg.text.words import (
    AFTER_SPEECH,
    DAYS_AND_ZONES,
    EXCLAIMED_NAMES,
    INTERJECTIONS,
    LABELLED,
    LINKS,
    OPENERS,
    SPEECH_VERBS,
    SUBJECTS,
    UNFINISHED,
)

STOPS = frozenset(".?!。！？؟।")
QUOTES = frozenset(["'", "''", '"', "&quot;"])
_BRACKETS = frozenset(")]}」』）")
_DASHES = frozenset(["-", "--", "–", "—"])
_GOING_ON = frozenset(",;:")
_IN_NAMES = frozenset(["-", "'s", "van", "von", "de", "der", "had", "then", "once", "later"])
FACE = re.compile(r"[:;=]-?[()DPp/|]|<3|[☀-➿🀀-\U0001faff].*")
_NOTE_MARK = re.compile(r"[*_†‡]+|[⁰¹²³⁴-⁹]+|\d{1,3}(?:,\d{1,3})*")
_CITATION = re.compile(
    r"(?:\^ )?\d{1,3}(?: ?[-–,;] ?\d{1,3})*|[a-z]|[ivx]+|(?i:note|nb|n) \d+|[a-z ]+ (?:needed|\?)|update|sic"
)
_NUMBER = re.compile(r"(?:[A-Z]{1,4}-?)?\d.*|[IVXLC]+|[ivx]{2,}|[B-Z§#]")
_NO_VOWEL = re.compile(r"[B-DF-HJ-NP-TV-Zb-df-hj-np-tv-z][b-df-hj-np-tv-xz]{1,4}")
_SHORT_FORM = re.compile(f"{_NO_VOWEL.pattern}|[ivx]+")
_SOMETIMES = DOUBTFUL | NUMBERING
_DOTTED = re.compile(r"(?:[A-Za-z]\.)+[A-Za-z]")
_ITEM_LABEL = re.compile(r"\d{1,2}(?:\.\d{1,2})*|[A-Za-z]|[IVX]{2,4}|[ivx]{2,4}")


def end_at_stop(window: Window, placement: Placement | None) -> int:
    """How many tokens, from the stop on, finish the sentence; 0 if it goes on."""
    if placement is None and window.is_between_words() and window[0] == "." and "(" not in window.behind():
        return 1  # what the rest would say of most stops, more slowly
    length = _with_trailing_marks(window)
    return length if _ends(window, length, placement) else 0


def abbreviation_at(window: Window, placements: dict[str, Placement]) -> Placement | None:
    """The placement of the abbreviation that the stop closes, if it closes one."""
    stop = window[0]
    if stop[0].isalpha():  # U.S. and p.m. come whole
        return placements.get(
            stop[:-1], Placement.TRAILING if stop.lower() in ("a.m.", "p.m.") else Placement.INNER
        )
    word = window[-1].rpartition("-")[2]
    if stop != "." or not word[-1:].isalpha() or not window.is_glued(0):
        return None
    if word in NUMBERING and _is_number(window):
        return Placement.LEADING
    if len(word) == 1 and word != "v":
        return placements.get(word) or _single_letter(window)
    if placement := placements.get(word):
        return placement
    if _DOTTED.fullmatch(word):  # non-U.S.
        return Placement.INNER
    if word.isupper():  # JAN. 5 and INC. SAYS, but not: with MS. Patients
        placement = placements.get(word.title())
        return placement if placement and not (window[1].istitle() and len(window[1]) > 1) else None
    return Placement.INNER if _looks_abbreviated(window, word) else None


def may_abbreviate(word: str, placements: dict[str, Placement]) -> bool:
    """Whether a period after the word could be an abbreviation's or an item's, to judge by the word."""
    return word in placements or word in _SOMETIMES or word.isupper() or bool(_SHORT_FORM.fullmatch(word))


def _is_number(window: Window) -> bool:
    following = window[1]
    if window[-1] in ("no", "sec") or len(window[-1]) == 1:  # these end many sentences
        before = window[-2]
        is_name = before in ("°", "said") or before in LABELLED or before[-1:].isdigit()
        return following[:1].isdigit() and not is_name
    if following == "I":
        return window[2] in (",", ".", ")", ":", ";", "of", "in", "and", "is") and window[-1] != "No"
    return bool(_NUMBER.fullmatch(window[2] if following in ("(", "[") else following))


def _single_letter(window: Window) -> Placement | None:
    """An initial, unless the letter is a name, a unit or the pronoun."""
    letter, before = window[-1], window[-2]
    if letter.islower() and (before == "." or (len(window[1]) == 1 and window[2] == ".")):  # b. c.
        return Placement.INNER if window[1].islower() or window[1][:1].isdigit() else None
    is_unit = before in ("°", "º") or (letter in "CFKLMV" and before[-1:].isdigit() and len(before) != 4)
    if not letter.isupper() or before in LABELLED or is_unit:
        return Placement.TRAILING if _goes_on(window[1]) and not window.starts_in_lower_case() else None
    if letter == "I" and before.islower() and before not in ("by", "of", "to", "with", "from"):
        return None
    return Placement.INNER


def _goes_on(following: str) -> bool:
    """Whether the token would hardly begin a sentence, even one typed in lower case."""
    return following in _GOING_ON or (_is_lower(following) and following not in SUBJECTS)


def _is_lower(text: str) -> bool:
    """Not true of iPhone, mRNA, p53 and β, which begin sentences as they are."""
    return text.islower() and text[0].isascii() and text.isalpha()


def _looks_abbreviated(window: Window, word: str) -> bool:
    """For a word in no list: it has the shape of an abbreviation, and the sentence seems to go on."""
    if word in DOUBTFUL or _NO_VOWEL.fullmatch(word) or (word == "in" and window[-2][-1:].isdigit()):
        following = window[1]
        goes_on = (
            _goes_on(following) or following in ("(", ")") or (word.istitle() and following[:1].isdigit())
        )
        return goes_on and not window.starts_in_lower_case()
    if window[1] in _GOING_ON and window.is_glued(1):
        return len(word) < 8
    if not word.istitle() or len(word) > 6 or not window[-2] or window.starts_in_lower_case():
        return False
    following = window[1]
    if following[:1].isdigit():  # Matt. 5:3, Abb. 2
        return ":" in following or (len(word) < 5 and not window[2].isalpha() and window[2] not in (".", ")"))
    return _is_lower(following) and (following not in OPENERS or following in ("of", "and", "for", "in"))


def _with_trailing_marks(window: Window) -> int:
    """The stop with its closing quotes and brackets, footnote marks, citations and emoji."""
    length = 1
    while length < 40 and (step := _trailing_mark(window, length)):
        length += step
    return length


def _trailing_mark(window: Window, at: int) -> int:
    text = window[at]
    if text.isalpha() or not text:
        return 0
    if text in _BRACKETS or FACE.fullmatch(text) or (window[at - 1] == "." and not text.strip(".")):
        return 1
    if text in QUOTES:
        if window.is_glued(at) or not window[at + 1]:
            return 1
        return not window.is_glued(at + 1) and window.behind().count(text) % 2
    if text == "[":
        return _citation(window, at)
    if text == "(":
        return _source(window, at)
    if window[at - 1] == "]" and text == ":" and window[at + 1][:1].isdigit():  # [4]: 12-13, its pages
        return 4 if window[at + 2] in _DASHES else 2
    if not (window.is_glued(at) and _NOTE_MARK.fullmatch(text)):
        return 0
    is_fraction = text[0].isdigit() and not (window[-1][-1:].isalnum() or window[-1] in _BRACKETS)  # p<.05
    return not is_fraction


def _citation(window: Window, at: int) -> int:
    """The length of a mark such as [4], unless it is the next sentence's subject."""
    close = window.find("]", at, 16)
    if not close or not _CITATION.fullmatch(" ".join(map(window.__getitem__, range(at + 1, close)))):
        return 0
    return close + 1 - at if window.is_glued(at) or not _is_lower(window[close + 1]) else 0


def _source(window: Window, at: int) -> int:
    """The length of a reference such as (Vale 12), which is no sentence."""
    close = window.find(")", at, 24)
    if not close or window[close - 1][-1] in STOPS or (close - at < 3 and len(window[at + 1]) < 4):
        return 0
    if window[at - 1] not in QUOTES and _is_lower(window[close + 1]):
        return 0
    return close + 1 - at if any(window[inside][0].isdigit() for inside in range(at + 1, close)) else 0


def _ends(window: Window, length: int, placement: Placement | None) -> bool:
    stop, following = window[0], window[length]
    if not following:
        return True
    if following in _GOING_ON or (following[0] in STOPS and following[:3] != "..."):
        return False
    if not stop.isascii():
        return True
    if window.is_glued(length) and not (following.istitle() and _is_run_together(window, length)):
        return False
    if placement is Placement.LEADING or _is_item_label(window) or _is_in_aside(window, length):
        return False
    at = _next_word(window, length)
    word = window[at]
    marks = {window[distance] for distance in range(1, length)} if length > 1 else set()
    if placement:
        return _ends_after_abbreviation(window, placement, at, marks)
    if stop.endswith("..") or not marks.isdisjoint((".", "...")):
        return _ends_after_ellipsis(window, word, marks)
    closed = not (marks.isdisjoint(QUOTES) and marks.isdisjoint(_BRACKETS - {"]"}))
    if closed and _is_lower(word):  # "Why?" he asked.
        return stop == "." and window.starts_in_lower_case()
    if closed and _closes_aside(window, marks):
        return stop == "." or _opens(window, at)
    if stop == ".":
        return True
    if closed:
        return at > length or not _is_reporting_clause(window, at)
    return _ends_after_exclamation(window, at)


def _is_run_together(window: Window, length: int) -> bool:
    """Whether the space was left out after a sentence, as opposed to Console.Write and Amazon.Com."""
    return bool(window[-1]) and (
        window[0] != "." or length > 1 or window[-1].islower() or window[1] in OPENERS
    )


def _is_item_label(window: Window) -> bool:
    is_first = not window[-2] or (not window[-3] and window[-2] in "#*-•")
    return window[0] == "." and is_first and bool(_ITEM_LABEL.fullmatch(window[-1]))


def _open_bracket(window: Window) -> bool:
    """Whether a parenthesis was opened after the sentence's start, and is still open."""
    behind = window.behind()
    return "(" in behind[1:] and ")" not in behind[len(behind) - behind[::-1].index("(") :]


def _is_in_aside(window: Window, length: int) -> bool:
    if not _open_bracket(window):
        return False
    close = window.find(")", 1, 30)
    return close is not None and close >= length and not window.find("(", 1, close)


def _closes_aside(window: Window, marks: set[str]) -> bool:
    return ")" in marks and _open_bracket(window)


def _next_word(window: Window, start: int) -> int:
    """Looks past opening quotes, brackets and dashes."""
    return next((at for at in range(start, start + 3) if window[at][:1].isalnum()), start)


def _opens(window: Window, at: int) -> bool:
    """Whether the word has its capital only because it begins a sentence."""
    word = window[at]
    if not word.istitle() or (len(word) == 1 and window[at + 1] in (".", ")")):
        return False
    return word in OPENERS or (word.endswith(("ally", "ently", "ingly", "tely", "arly")) and len(word) > 6)


def _ends_after_abbreviation(window: Window, placement: Placement, at: int, marks: set[str]) -> bool:
    word = window[at]
    if not word[:1].isupper() or window[at - 1] in _DASHES:
        return False
    if not window[-1] or (not window[-2] and window[0] == "."):
        return False  # it is all that the sentence has so far
    if _opens(window, at):
        return not (placement is Placement.TITLE and window[at + 1] == ".")
    if window[at - 1] == "(" or _closes_aside(window, marks):
        return False
    if not marks.isdisjoint(QUOTES) or ("[" in marks and window[-1] != "al"):
        return True
    if window[0].lower() in ("a.m.", "p.m.") and (word in DAYS_AND_ZONES or word.isupper()):
        return False
    return placement is Placement.TRAILING and window[at + 1] != "time"


def _ends_after_ellipsis(window: Window, word: str, marks: set[str]) -> bool:
    before = window[-1]
    if not word[:1].isupper() or before in ("", "[", "(", '"', ",") or before in UNFINISHED:
        return False
    if marks or len(window[0]) != 3:
        return True
    # After only a few words, the speaker is hesitating.
    return bool(window[-5]) and (word != "I" or window.is_glued(0))


def _ends_after_exclamation(window: Window, at: int) -> bool:
    before, word = window[-1], window[at]
    if before in EXCLAIMED_NAMES and window[0] == "!":
        return _opens(window, at)
    if not _is_lower(word) or window.starts_in_lower_case():
        return True
    if before in INTERJECTIONS or window[at - 1] in _DASHES:  # Alas! he was late.
        return False
    if word in SUBJECTS:
        return word == "i" or before.islower() or window[at + 1] not in SPEECH_VERBS
    if word in SPEECH_VERBS or (before.istitle() and window[-2]):  # Oklahoma! on Friday
        return False
    return word not in LINKS


def _is_reporting_clause(window: Window, at: int) -> bool:
    """Whether a name and a verb of speech follow, as in "Is it raining?" Nora asked."""
    if window[at] != "I" and window[at] in OPENERS and window[at + 1] != ".":
        return False
    for distance in range(at, at + 8):
        text = window[distance]
        if text in SPEECH_VERBS and text.islower():
            return distance > at and _has_no_object(window, distance)
        is_title = text == "." and len(window[distance - 1]) < 5
        if not (text[:1].isupper() or is_title or text.endswith("ly") or text in _IN_NAMES):
            return window[distance - 1] == "'s" and window[distance + 1] in SPEECH_VERBS
    return False


def _has_no_object(window: Window, verb: int) -> bool:
    """Whether what was said is the quotation before, unlike in: "Stop!" Nora began to run."""
    following = window[verb + 1]
    if following == "to" or window[verb] in ("asked", "asks", "told", "tells"):
        hearer = window[verb + 1 + (following == "to")]
        if hearer in ("the", "a", "his", "my", "their", "our") or hearer.istitle():
            return True
        following = hearer
    if not following.isalpha():
        return following != ":"
    is_manner = following.endswith(("ly", "ing", "self")) and not following.endswith("thing")
    return is_manner or following in AFTER_SPEECH or following in DAYS_AND_ZONES
