"""Running text to sentences of tokens, whole or as it arrives."""

from collections import deque
from collections.abc import Iterable, Iterator

from fastpcfg import limits
from fastpcfg.text import stopless
from fastpcfg.text.abbreviations import abbreviation_placements
from fastpcfg.text.boundaries import STOPS, abbreviation_at, end_at_stop, may_abbreviate
from fastpcfg.text.layout import is_plainly_wrapped, is_rule, stands_apart
from fastpcfg.text.tokens import Token, tokenize
from fastpcfg.text.window import NotYet, Window
from fastpcfg.text.words import SURE_OPENERS

_ITEM_NUMBERS = frozenset(map(str, range(1, 100)))
_NEVER_ENDING = frozenset([*",;:()[]\"'/%$-", "'s", "n't"])
_LINES_KEPT = 4


def split(text: str, abbreviations: Iterable[str] = ()) -> list[list[Token]]:
    """The sentences of the text. `abbreviations` are added to the English ones, with or without periods."""
    return [sentence for sentences in stream([text], abbreviations) for sentence in sentences]


def stream(chunks: Iterable[str], abbreviations: Iterable[str] = ()) -> Iterator[list[list[Token]]]:
    """The sentences that each chunk of whole lines completes, and then those that the end does.

    How lines are grouped into chunks changes nothing. A line that surely ends a sentence completes
    it; any other waits for the next line, or for an empty chunk, which says that the writer has paused.
    """
    splitter = _Splitter(abbreviations)
    for chunk in chunks:
        for line in chunk.splitlines(keepends=True):
            splitter.read(line)
        if not chunk:
            splitter.close()
        yield splitter.take()
    splitter.close()
    yield splitter.take()


class _Splitter:
    def __init__(self, abbreviations: Iterable[str]) -> None:
        self.placements = abbreviation_placements(abbreviations)
        self.finished: list[list[Token]] = []
        self.window = Window()
        self.periods: set[int] = set()  # where the sentence has the period of an abbreviation
        self.end = 0  # where it ends, once that is known and only its trailing marks are left to read
        self.lines: deque[tuple[int, str]] = deque(maxlen=_LINES_KEPT)  # with their offsets
        self.offset = 0

    def take(self) -> list[list[Token]]:
        finished, self.finished = self.finished, []
        return finished

    def read(self, line: str) -> None:
        line = line.replace("\ufeff", " ")  # the byte order mark of a file that was joined on
        content, window = line.strip(), self.window
        if is_rule(content) and (len(content) != 1 or not window.tokens):  # a lone mark may have been wrapped
            self.close()
            if content:
                self._add(line)
                self.close()
        else:
            if window.tokens and self._is_new_block(line):
                self.close()
            self._add(line)
            if self._ends_plainly():
                self.close()
            else:
                self._advance()
                if len(window.tokens) > limits.RUNNING_SENTENCE_TOKENS or self._has_surely_ended():
                    self.close()
        self.offset += len(line)

    def close(self) -> None:
        """Decides what is left, as at the end of the text."""
        window = self.window
        if window.tokens:
            window.complete = True
            self._advance()
            if window.tokens:
                self._finish(len(window.tokens))
            window.clear()
        self.lines.clear()

    def _add(self, line: str) -> None:
        self.window.extend(tokenize(line, self.offset))
        self.lines.append((self.offset, line))

    def _is_new_block(self, line: str) -> bool:
        if is_plainly_wrapped(self.lines[-1][1], line):
            return False
        start = self.window.tokens[0].start
        lines = [(offset, text) for offset, text in self.lines if offset + len(text) > start]
        offset, first = lines[0]
        begins = len(self.lines) == 1 or (start >= offset and is_rule(first[: start - offset]))
        return stands_apart([text for _, text in lines], line, begins)

    def _ends_plainly(self) -> bool:
        """A quick answer for most lines that surely end a sentence: a word and a period, in no aside."""
        texts = self.window.texts
        if len(texts) < 2 or texts[-1] != "." or "(" in texts:
            return False
        return len(texts[-2]) > 2 and texts[-2].isalpha() and not may_abbreviate(texts[-2], self.placements)

    def _has_surely_ended(self) -> bool:
        """Whether the stop that waits for more tokens would end its sentence even before a small letter."""
        window = self.window
        if window.here == len(window.tokens) or window[0][-1] not in STOPS:
            return False
        rest = len(window.tokens) - window.here
        try:
            with window.followed_by("the"):
                return end_at_stop(window, abbreviation_at(window, self.placements)) == rest
        except NotYet:
            return False

    def _advance(self) -> None:
        """Decides at each place where a sentence may end, up to one that needs tokens still to come."""
        window = self.window
        places = [
            index
            for index, text in enumerate(window.texts[window.here :], window.here)
            if (text in SURE_OPENERS if text.isalpha() else text not in _NEVER_ENDING)
        ]
        try:
            for window.here in places:
                if self.end and window.here >= self.end:
                    self._finish(self.end)
                self._decide()
            window.here = len(window.tokens)
            if self.end:
                self._finish(self.end)
        except NotYet:
            pass
        if window.first:
            self.end = self.end and self.end - window.first
            window.drop_finished()

    def _decide(self) -> None:
        window = self.window
        here, text = window.here, window[0]
        if text == "." and window.complete and here == len(window.texts) - 1 and not self.end:
            self.end = here + 1
        elif text[-1] in STOPS:
            placement = abbreviation_at(window, self.placements)
            if not self.end and (length := end_at_stop(window, placement)):
                self.end = here + length
            if placement and text == "." and self.end != here + 1:  # else the period is the sentence's too
                self.periods.add(here - window.first)
        elif self.end:
            return
        elif text in _ITEM_NUMBERS:
            if stopless.starts_item(window):
                self._finish(here)
        elif text in SURE_OPENERS:
            if stopless.follows_heading(window):
                self._finish(here)
        elif length := stopless.in_place_of_stop(window):
            self.end = here + length

    def _finish(self, end: int) -> None:
        window = self.window
        tokens = window.tokens[window.first : end]
        window.first, self.end = end, 0
        if self.periods:
            tokens, self.periods = _with_periods_joined(tokens, self.periods), set()
        if tokens:
            self.finished.append(tokens)


def _with_periods_joined(tokens: list[Token], periods: set[int]) -> list[Token]:
    joined: list[Token] = []
    for index, token in enumerate(tokens):
        if index in periods:
            word = joined.pop()
            token = Token(word.text + ".", word.start, token.end)
        joined.append(token)
    return joined
