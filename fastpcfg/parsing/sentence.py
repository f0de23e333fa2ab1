"""A sentence, with what the caller already knows about it."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Integral, Real
from operator import attrgetter
from typing import Any, NamedTuple

from fastpcfg import limits
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.parsing.token_lists import are_simple, has_alternatives

# A trained model's words and labels are strings, and a grammar's any hashable values.
Word = Hashable
Label = Hashable
# A word, or alternative words with their weights. Tags are given likewise, or not at all.
Token = Word | Mapping[Word, float]
Tags = Sequence[Label | Mapping[Label, float] | None]
# (start, end) or (label, start, end), in half-open token offsets.
Span = tuple[int, int] | tuple[Label, int, int]


@dataclass(slots=True)
class Sentence:
    """Tokens, and limits on their tree.

    A token may be a dict of alternatives and their weights. `tags` has for each token a tag, a
    dict of tags and their weights, or None. The spans in `require` must be constituents, those in
    `forbid` must not, and no constituent may cross one of the `brackets`.
    """

    tokens: Sequence[Token]
    tags: Tags | None = None
    require: Sequence[Span] = ()
    forbid: Sequence[Span] = ()
    brackets: Sequence[Span] = ()

    def has_spans(self) -> bool:
        return bool(self.require or self.forbid or self.brackets)

    def is_plain(self) -> bool:
        """Whether it is just a list of words."""
        return not (
            self.tags is not None
            or self.require
            or self.forbid
            or self.brackets
            or type(self.tokens) is Lattice
            or has_alternatives(self.tokens)
        )


class Arc(NamedTuple):
    start: int
    end: int
    token: Word
    weight: float = 1.0


class Lattice(Sequence):
    """Alternative word sequences: the paths of weighted arcs from the first state to the last.

    Arcs are (start, end, token) or (start, end, token, weight). States are numbers, such as times,
    that rise along every arc; they are renumbered from 0. Item i is the arcs that leave state i.
    """

    def __init__(self, arcs: Iterable[Sequence[Any]]) -> None:
        try:
            given = [Arc(*arc) for arc in arcs]
            backward = next((arc for arc in given if not arc.start < arc.end), None)
            states = sorted({state for arc in given for state in arc[:2]})
            _check_weights({arc: arc.weight for arc in given}, "arc")
        except TypeError:
            raise FastpcfgError("an arc is (start, end, token) or (start, end, token, weight)") from None
        if backward:
            raise FastpcfgError(f"the arc {tuple(backward)} must end at a later state than it starts")
        number = {state: index for index, state in enumerate(states)}
        self._leaving: list[list[Arc]] = [[] for _ in states[1:]]
        for start, end, token, weight in given:
            self._leaving[number[start]].append(Arc(number[start], number[end], token, weight))

    def __len__(self) -> int:
        return len(self._leaving)

    def __getitem__(self, state: Any) -> Any:
        return self._leaving[state]

    def spelled_once(self) -> "Lattice":
        """A lattice with one path for each sequence of words, which weighs what its best path does here."""
        if all(len({arc.token for arc in arcs}) == len(arcs) for arcs in self._leaving):
            return self
        # A new state is the old ones that some words lead to, in order, each with the log weight still owed.
        waiting: list[tuple[tuple[int, float], ...]] = [((0, 0.0),)]
        end: tuple[tuple[int, float], ...] = ((len(self), 0.0),)
        seen, arcs = set(waiting), []
        for state in waiting:
            steps: dict[Word, dict[int, float]] = {}
            for old, owed in state:
                for arc in filter(attrgetter("weight"), self._leaving[old]):
                    reached = steps.setdefault(arc.token, {})
                    reached[arc.end] = max(reached.get(arc.end, -math.inf), owed + math.log(arc.weight))
            for word, reached in steps.items():
                if len(self) in reached:
                    arcs.append((state, end, word, math.exp(reached.pop(len(self)))))
                if reached:
                    most = max(reached.values())
                    target = tuple(sorted((old, round(log - most, 12)) for old, log in reached.items()))
                    arcs.append((state, target, word, math.exp(most)))
                    waiting += [target] * (target not in seen)
                    seen.add(target)
            if len(waiting) > limits.SENTENCE_TOKENS:
                raise LimitError("the lattice has too many paths that spell the same words")
        return Lattice(arcs) if any(target == end for _, target, _, _ in arcs) else self

    def __repr__(self) -> str:
        return f"Lattice({[tuple(arc) for arcs in self._leaving for arc in arcs]})"


# What a caller may give as a sentence.
Given = Iterable[Token] | Sentence


def likeliest(tokens: Sequence[Token]) -> Sequence[Token]:
    """With its heaviest word in the place of each dict of alternatives. Without any, `tokens` itself."""
    if not has_alternatives(tokens):
        return tokens
    return [max(token, key=token.__getitem__) if type(token) is dict else token for token in tokens]


def checked(given: Given) -> Sentence:
    """A caller's sentence in the form that models take. Raises if it is malformed."""
    if type(given) is not Sentence:
        return Sentence(_checked_tokens(given))
    tokens, tags = _checked_tokens(given.tokens), given.tags
    spans = [_checked_spans(spans, len(tokens)) for spans in (given.require, given.forbid, given.brackets)]
    if isinstance(tokens, Lattice) and (tags is not None or any(spans)):
        raise FastpcfgError("a lattice takes no tags or spans, since its paths differ in length")
    if tags is not None:
        tags = _checked_tokens(tags, "tag")
        if len(tags) != len(tokens):
            raise FastpcfgError(f"there are {len(tokens)} tokens but {len(tags)} tags")
    return Sentence(tokens, tags, *spans)


def _checked_tokens(tokens: Any, noun: str = "token") -> Sequence[Token]:
    if type(tokens) is not list:
        if type(tokens) is Lattice:
            return tokens
        if isinstance(tokens, str | bytes):
            raise FastpcfgError(
                f"expected a list of {noun}s, not a string: split it, or use parse_text for running text"
            )
        if isinstance(tokens, Mapping | Set) or not isinstance(tokens, Iterable):
            raise FastpcfgError(f"expected a list of {noun}s, not {type(tokens).__name__}")
    # A copy, since the caller may reuse the list while the sentence waits in a batch.
    tokens = list(tokens)
    if are_simple(tokens):
        return tokens
    try:
        hash(tuple(tokens))
    except TypeError:
        for position, token in enumerate(tokens):
            if isinstance(token, Mapping):
                tokens[position] = dict(token)
                _check_weights(token, noun)
                if not any(token.values()):
                    raise FastpcfgError(f"{noun} {position} has no alternative with any weight") from None
            elif not _is_hashable(token):
                raise FastpcfgError(f"the {noun} {token!r} is not hashable, as a string is") from None
    return tokens


def _is_hashable(token: Any) -> bool:
    try:
        hash(token)
    except TypeError:
        return False
    return True


def _check_weights(weights: Mapping[Any, Any], noun: str) -> None:
    for key, weight in weights.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise FastpcfgError(f"the {noun} {key!r} has weight {weight!r}; it must be finite and at least 0")


def _checked_spans(spans: Any, length: int) -> list[Span]:
    result: list[Any] = []
    for span in spans:
        fits = isinstance(span, tuple | list) and len(span) in (2, 3) and _is_hashable(tuple(span))
        if not (fits and all(isinstance(offset, Integral) for offset in span[-2:])):
            raise FastpcfgError(f"spans are a list of (start, end) or (label, start, end), not of {span!r}")
        if not 0 <= span[-2] < span[-1] <= length:
            raise FastpcfgError(f"the span {span!r} is empty or lies outside the sentence's {length} tokens")
        result.append((*span[:-2], int(span[-2]), int(span[-1])))
    return result
