"""Running text to sentences of tokens, whole or as it arrives."""

import re
from collections.abc import Iterable, Iterator

from fastpcfg import limits
from fastpcfg.text.boundaries import ends_between
from fastpcfg.text.tokens import Token, tokenize

_STOPS = ".?!。！？؟।"
_CLOSERS = frozenset(["'", "''", '"', ")", "]", "}", "」", "』", "）"])
_BULLET = re.compile(r"(?:[-*•·]|\d{1,2}[.)])\s")
_NEXT_WORD = re.compile(r"\w{1,24}")
_EMOTICON = re.compile(r"[:;=]-?[()DPp/|]|<3")


def split(text: str) -> list[list[Token]]:
    return [sentence for sentences in stream([text]) for sentence in sentences]


def stream(chunks: Iterable[str]) -> Iterator[list[list[Token]]]:
    """The sentences that each chunk of whole lines completes, and then those that the end does.

    How lines are grouped into chunks changes nothing. A line that surely ends a sentence completes
    it; any other waits for the next line, or for an empty chunk, which says that the writer has paused.
    """
    splitter = _Splitter()
    for chunk in chunks:
        for line in chunk.splitlines(keepends=True):
            splitter.read(line)
        if not chunk:
            splitter.end_sentence()
        yield splitter.take()
    splitter.end_sentence()
    yield splitter.take()


class _Splitter:
    def __init__(self) -> None:
        self.finished: list[list[Token]] = []
        self.tokens: list[Token] = []
        self.stop = ""  # the token that may end the sentence, if only closing marks have followed it
        self.offset = 0
        self.previous = ""  # the last line, if it opened the sentence or was an item in a list

    def take(self) -> list[list[Token]]:
        finished, self.finished = self.finished, []
        return finished

    def end_sentence(self) -> None:
        if self.tokens:
            text, start, end = self.tokens[-1]
            if text[-1] == "." and text[:-1].isalpha():  # the abbreviation's period is the sentence's too
                self.tokens[-1:] = [Token(text[:-1], start, end - 1), Token(".", end - 1, end)]
            self.finished.append(self.tokens)
        self.tokens, self.stop = [], ""

    def read(self, line: str) -> None:
        line = line.replace("\ufeff", " ")  # the byte order mark of a file that was joined on
        content = line.strip()
        if not any(map(str.isalnum, content)) and (len(content) != 1 or not self.tokens):
            # A blank line or a rule. A lone mark, though, may have been wrapped.
            self.end_sentence()
            self._add(line)
            self.end_sentence()
        else:
            if self.tokens and _stands_apart(self.previous, content):
                self.end_sentence()
            self.previous = "" if self.tokens else content
            self._add(line)
            if len(self.tokens) > limits.RUNNING_SENTENCE_TOKENS or (self.stop and self._ends_before("and")):
                self.end_sentence()
        self.offset += len(line)

    def _add(self, line: str) -> None:
        for token in tokenize(line, self.offset):
            text = token.text
            if self.stop and not self._trails(token):
                word = _NEXT_WORD.search(line, token.start - self.offset, token.end - self.offset + 24)
                apart = token.start > self.tokens[-1].end or not self.stop.isascii() or text.istitle()
                if apart and text not in ",;:" and self._ends_before(word[0] if word else text):
                    self.end_sentence()
                self.stop = ""
            if text[-1] in _STOPS and not self._is_item_number(text):
                self.stop = text
            self.tokens.append(token)

    def _trails(self, token: Token) -> bool:
        """Whether a token after a stop still belongs to the sentence: a closing mark or an emoji."""
        if token.text in _CLOSERS:
            return token.start == self.tokens[-1].end or token.text in ")]}"
        first = token.text[0]
        return "☀" <= first <= "➿" or "🀀" <= first <= "\U0001faff" or bool(_EMOTICON.fullmatch(token.text))

    def _is_item_number(self, text: str) -> bool:
        number = self.tokens[0].text if len(self.tokens) == 1 else ""
        return text == "." and number.isdigit() and len(number) < 3

    def _ends_before(self, word: str) -> bool:
        last = self.tokens[-1].text
        if last in _CLOSERS and word[0].islower() and (self.stop != "." or last == ")"):
            return False  # "Why?" he asked.
        if self.stop[0].isalpha():
            return ends_between(self.stop, word)
        return ends_between("end" + (self.stop.lstrip(".")[-1:] or self.stop), word)


def _stands_apart(line: str, following: str) -> bool:
    """Whether a line without a stop is a title or a list item, and was not just wrapped."""
    if _BULLET.match(following):
        if line.endswith(":") or _BULLET.match(line):
            return True
    elif not following[0].isupper():
        return False
    # Wrapping would have moved the next word up, with room to spare.
    room = 0.75 * len(following) - len(line)
    return bool(line) and line[-1] not in ",;-" and room > len(following.split(None, 1)[0])
