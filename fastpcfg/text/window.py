"""The tokens around the place where a sentence may end."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastpcfg.text.tokens import Token

# No decision looks further than this either way, so that time is linear.
REACH = 60


class NotYet(Exception):
    """The decision needs a token that has not arrived."""


class Window:
    """`window[0]` is the token in question, and `window[-1]` the one before.

    Before the sentence's start and after the text's end, every token is "".
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.tokens: list[Token] = []
        self.texts: list[str] = []
        self.first = 0  # of the sentence
        self.here = 0
        self.complete = False  # whether no more tokens will come

    def __getitem__(self, distance: int) -> str:
        index = self.here + distance
        if index < len(self.texts):
            return self.texts[index] if index >= self.first else ""
        if self.complete:
            return ""
        raise NotYet

    def extend(self, tokens: list[Token]) -> None:
        self.tokens += tokens
        self.texts += [token[0] for token in tokens]

    def drop_finished(self) -> None:
        del self.tokens[: self.first], self.texts[: self.first]
        self.first, self.here = 0, self.here - self.first

    @contextmanager
    def followed_by(self, word: str) -> Iterator[None]:
        """Supposes for a while that the word comes next."""
        start = self.tokens[-1].end + 1
        self.extend([Token(word, start, start + len(word))])
        try:
            yield
        finally:
            del self.tokens[-1], self.texts[-1]

    def is_glued(self, distance: int) -> bool:
        """Whether the token follows the one before without a space."""
        index = self.here + distance
        return bool(self[distance]) and index > 0 and self.tokens[index].start == self.tokens[index - 1].end

    def is_between_words(self) -> bool:
        """Whether the token is well into its sentence, and a space and a word come after it."""
        here, tokens = self.here, self.tokens
        if not self.first + 2 < here < len(tokens) - 1:
            return False
        return tokens[here + 1].text.isalpha() and tokens[here + 1].start > tokens[here].end

    def opening(self, length: int) -> list[str]:
        return self.texts[self.first : self.first + length]

    def behind(self) -> list[str]:
        """The sentence so far, or the end of a long one."""
        return self.texts[max(self.first, self.here - REACH) : self.here]

    def find(self, text: str, start: int, reach: int = REACH) -> int | None:
        return next((distance for distance in range(start, start + reach) if self[distance] == text), None)

    def starts_in_lower_case(self) -> bool:
        words = (text for text in self.opening(4) if text[0].isalpha())
        return next(words, "").islower()
