"""What a search pattern can ask of one label or word."""

import re
from collections.abc import Callable
from typing import NamedTuple

Category = Callable[[str], str]

# A mark that opens a label may occur once more without ending it, as in -LRB-.
_BASIC_CATEGORY = re.compile(r"([-=|#^~_[])(?:[^-=|#^~_[]+\1)?[^-=|#^~_[]*|[^-=|#^~_[]*")
_ESCAPE = re.compile(r"\\Q.*?(?:\\E|$)|\\p\{\w+\}|\\.|\[\^?|\]|&&", re.DOTALL)
_POSIX_CLASSES = {
    r"\p{Lower}": "a-z",
    r"\p{Upper}": "A-Z",
    r"\p{Alpha}": "a-zA-Z",
    r"\p{Digit}": "0-9",
    r"\p{Alnum}": "a-zA-Z0-9",
    r"\p{Punct}": r"!-/:-@\[-`{-~",
}
_CLOSES_TWO_SETS = re.compile(r"(?:\\.|[^][\\])*\](?:\\.|[^][\\])*[][]")


def basic_category(label: str) -> str:
    """A label without its annotations, as Tregex has it: NP for NP-SBJ-1, NP^S and NP|PRT."""
    return _BASIC_CATEGORY.match(label)[0]  # type: ignore[index]


class LabelChoice(NamedTuple):
    """One of the alternatives between bars."""

    expected: str | re.Pattern[str]
    by_category: bool


class Description(NamedTuple):
    """What a label or a word must be."""

    choices: frozenset[LabelChoice]
    negated: bool = False

    def test(self, category: Category) -> Callable[[str], object]:
        labels = {choice.expected for choice in self.choices if not choice.by_category}
        categories = {choice.expected for choice in self.choices if choice.by_category}
        searches = [
            (expected.search, by_category)
            for expected, by_category in self.choices
            if not isinstance(expected, str)
        ]

        # The commonest tests run without a Python frame.
        if not (self.negated or categories or searches):
            return labels.__contains__
        if not (self.negated or categories) and len(labels) == 1:
            return searches[0][0]

        def fits(text: str) -> bool:
            basic = category(text) if categories else text
            if text in labels or basic in categories:
                return not self.negated
            for search, by_category in searches:
                if search(basic if by_category else text):
                    return not self.negated
            return self.negated

        return fits


def compile_regex(source: str, flags: int) -> re.Pattern[str]:
    """Python's syntax, with what Tregex patterns commonly use of Java's. Raises re.error for the rest."""
    in_set = False

    def respell(found: re.Match[str]) -> str:
        nonlocal in_set
        text = found[0]
        if text.startswith(r"\Q"):
            return re.escape(text[2:].removesuffix(r"\E"))
        if text in _POSIX_CLASSES:
            return _POSIX_CLASSES[text] if in_set else f"[{_POSIX_CLASSES[text]}]"
        if text.startswith((r"\p", r"\P")):
            raise re.error(f"of Java's \\p classes, only {', '.join(_POSIX_CLASSES)} are supported")
        # Python would take both for plain characters.
        if in_set and (text == "&&" or (text[0] == "[" and _CLOSES_TWO_SETS.match(source, found.end()))):
            raise re.error(
                f"Java's {text} inside [...] is not supported; for the character, write \\{text[0]}"
            )
        if in_set and text[0] == "[":
            return "\\" + text
        if text[0] in "[]":
            in_set = text[0] == "["
        return text

    return re.compile(re.sub(r"^\^(\(\?i\))", r"\1^", _ESCAPE.sub(respell, source)), flags)
