"""The words, labels and rules that features are made of, by number."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from fastpcfg.trees.heads import HeadRules, is_punctuation
from fastpcfg.trees.tree import escape

# A small number is its own symbol.
RESERVED = [*map(str, range(32)), "-", "<unknown>", "left", "head", "right", "no", "yes"]
UNKNOWN = RESERVED.index("<unknown>")
CONJUNCTIONS = ("CC", "CONJP", "CONJ")
CACHED = 1 << 16


class Symbols:
    """In training, new labels and rules join `names`, and so do the user's names that `admits` passes.

    A word or a form never does. The extractor looks in the caches before it asks.
    """

    def __init__(
        self, names: Iterable[str], heads: HeadRules, admits: Callable[[str], bool] | None = None
    ) -> None:
        self.names, self.heads, self.admits, self.growing = list(names), heads, admits, admits is not None
        self.ids = dict(zip(self.names, range(len(self.names))))
        self.word_cache: dict[Hashable, tuple[int, int]] = {}
        self.label_cache: dict[Hashable, tuple[int, bool, bool, int]] = {}
        self.rule_cache: dict[int, tuple[int, int]] = {}

    def word(self, token: Any) -> tuple[int, int]:
        """Its symbol and that of its form, which also stands in for a word that is unknown."""
        form = next((self.ids[name] for name in form_names(token) if name in self.ids), UNKNOWN)
        found = _make_room(self.word_cache)[token] = self.ids.get(word_name(token), form), form
        return found

    def label(self, label: Hashable) -> tuple[int, bool, bool, int]:
        """Its symbol, whether it is punctuation, whether it is a conjunction, and a hash of it."""
        name = escape(label)
        found = self._number(f"<{name}>"), is_punctuation(label), label in CONJUNCTIONS, hash(name)
        _make_room(self.label_cache)[label] = found
        return found

    def rule(self, key: int, parent: Hashable, children: list[Hashable]) -> tuple[int, int]:
        """Its symbol, and the position of its head."""
        name = f"({escape(parent)} -> {' '.join(map(escape, children))})"
        found = self._number(name), self.heads.head(parent, children)
        _make_room(self.rule_cache)[key] = found
        return found

    def custom(self, name: str) -> int:
        return UNKNOWN if self.admits and not self.admits(name) else self._number(name)

    def _number(self, name: str) -> int:
        if self.growing and name not in self.ids:
            self.ids[name] = len(self.names)
            self.names.append(name)
        return self.ids.get(name, UNKNOWN)


def word_name(token: Any) -> str:
    """In quotes, so that no word is taken for a label, a rule or a number."""
    return f'"{escape(token).lower()}"'


def form_names(token: Any) -> list[str]:
    """A word's shape with its last letters, from three of them down to none."""
    word = escape(token)
    case = "A" if word.isupper() else "Aa" if word[:1].isupper() else "a" if word.islower() else ""
    shape = case + "0" * any(map(str.isdigit, word)) + "-" * ("-" in word)
    endings = [word[-size:].lower() for size in (3, 2, 1) if len(word) > size + 1 and word[-size:].isalpha()]
    return [f"[{shape} *{ending}]" for ending in (*endings, "")]


def _make_room(cache: dict[Any, Any]) -> dict[Any, Any]:
    if len(cache) >= CACHED:
        cache.clear()
    return cache
