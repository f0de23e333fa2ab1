"""Reads a search pattern in the notation of Tregex and TGrep2."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from fastpcfg.errors import FastpcfgError
from fastpcfg.limits import PATTERN_PARTS
from fastpcfg.trees.heads import category
from fastpcfg.trees.pattern.relations import RELATIONS

_NAMES = "|".join(RELATIONS)
_OPERATOR = re.compile(
    r"(?:<<|>>)[-,'`:#]?|[<>](?:-?\d+|[-,'`:#])?|[$%](?:\.\.?|,,?|\+\+?|--?)?|\.\.?|,,?"
    rf"|(?:has-(?:{_NAMES})|(?:{_NAMES})-of)(?::\S+)?(?![^\s(])"
)
# A dollar sign that ends a label, as in PRP$, belongs to it, and so does an apostrophe, as in n't.
_LITERAL = re.compile(r"""[^][\s;:.,&|<>()$!@%^="/`][^][\s;:.,&|<>()$!@%^="]*(?:\$(?![^][\s)|=]))?""")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_REGEX = re.compile(r"/((?:[^/\\]|\\.)*)/")
_NAME = re.compile(r"=(\w+)")
_SPACE = re.compile(r"\s*")


class PatternError(FastpcfgError):
    """A search pattern is malformed."""


@dataclass
class Description:
    """What a label or a word must be: one of `literals`, or what one of `tests` accepts."""

    literals: set[str] = field(default_factory=set)
    tests: list[Callable[[str], object]] = field(default_factory=list)
    negated: bool = False


@dataclass
class Node:
    description: Description | None = None  # None fits every node
    name: str | None = None
    same_as: str | None = None
    conditions: list["Condition"] = field(default_factory=list)


class Link(NamedTuple):
    operator: str
    node: Node


class Either(NamedTuple):
    branches: list[list["Condition"]]


class Not(NamedTuple):
    condition: "Condition"


Condition = Link | Either | Not


def read_pattern(text: str) -> Node:
    reader = _Reader(text)
    node = reader.expression()
    if reader.skip_space() < len(text):
        raise reader.error("expected a relation such as < or $; quote a label that has punctuation in it")
    return node


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.parts = 0
        self.names: set[str] = set()

    def error(self, cause: str, position: int | None = None) -> PatternError:
        position = self.position if position is None else position
        before, after = self.text[max(position - 60, 0) : position], self.text[position : position + 30]
        shown = re.sub(r"\s", " ", before + after)
        return PatternError(f"pattern, character {position + 1}: {cause}\n  {shown}\n  {' ' * len(before)}^")

    def skip_space(self) -> int:
        self.position = _SPACE.match(self.text, self.position).end()  # type: ignore[union-attr]
        return self.position

    def take(self, symbol: str) -> bool:
        found = self.text.startswith(symbol, self.skip_space())
        self.position += len(symbol) * found
        return found

    def match(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self.text, self.skip_space()):
            self.position = found.end()
        return found

    def count_part(self) -> None:
        self.parts += 1
        if self.parts > PATTERN_PARTS:
            raise self.error(f"a pattern can have at most {PATTERN_PARTS} nodes, brackets and negations")

    def close(self, bracket: str, opened: int) -> None:
        if not self.take(bracket):
            raise self.error(f"expected a relation, or {bracket} to close character {opened}")

    def at_condition(self) -> bool:
        start = self.skip_space()
        self.take("!")
        found = self.take("[") or self.match(_OPERATOR) is not None
        self.position = start
        return found

    def expression(self) -> Node:
        node = self.node()
        if self.at_condition() or self.text.startswith("!", self.position):
            node.conditions += self.disjunction()
        return node

    def disjunction(self) -> list[Condition]:
        before, named = self.names, set()
        branches: list[list[Condition]] = []
        while not branches or self.take("|"):
            self.names = set(before)
            branches.append([self.condition()])
            while self.take("&") or self.at_condition():
                branches[-1].append(self.condition())
            named |= self.names
        self.names = named
        return branches[0] if len(branches) == 1 else [Either(branches)]

    def condition(self) -> Condition:
        if self.take("!"):
            self.count_part()
            before = set(self.names)
            condition = Not(self.condition())
            self.names = before
            return condition
        if self.take("["):
            self.count_part()
            opened = self.position
            conditions = self.disjunction()
            self.close("]", opened)
            return Either([conditions])
        if not (operator := self.match(_OPERATOR)):
            raise self.error("expected a relation such as < or $")
        if re.fullmatch(r"[<>]-?(0+|\d{10,})", operator[0]):
            raise self.error("children are counted from 1, or from -1 at the end", operator.start())
        if re.match(r"\w.*:", operator[0]) and not re.fullmatch(r".*dependent.*?:.+/.+/.+", operator[0]):
            raise self.error("a type is written as in dependent-of:S/VP/NP", operator.start())
        return Link(operator[0], self.node())

    def node(self) -> Node:
        self.count_part()
        if self.take("("):
            opened = self.position
            node = self.expression()
            self.close(")", opened)
            return node
        if same := self.match(_NAME):
            if same[1] not in self.names:
                cause = f"no earlier node outside a negation is named {same[1]}"
                raise self.error(cause, same.start())
            return Node(same_as=same[1])
        node = Node(self.description())
        if name := self.match(_NAME):
            if name[1] in self.names:
                raise self.error(f"two nodes are named {name[1]}", name.start())
            self.names.add(name[1])
            node.name = name[1]
        return node

    def description(self) -> Description | None:
        description = Description(negated=self.take("!"))
        by_category = False
        while True:
            by_category |= self.take("@")
            self.alternative(description, by_category)
            end = self.position
            if not self.take("|") or self.at_condition():
                self.position = end
                return None if _anything in description.tests and not description.negated else description

    def alternative(self, description: Description, by_category: bool) -> None:
        flags = re.IGNORECASE if self.take("i@") else re.NOFLAG
        if found := self.match(_REGEX):
            try:
                description.tests.append(re.compile(found[1], flags).search)
            except (re.error, OverflowError, RecursionError) as error:
                raise self.error(f"bad regular expression: {error}", found.start()) from None
            return
        if found := self.match(_QUOTED):
            literal = re.sub(r'\\(["\\])', r"\1", found[1])
        elif found := self.match(_LITERAL):
            literal = found[0]
        elif self.text.startswith(('"', "/"), self.position):
            raise self.error(f"this {self.text[self.position]} is never closed")
        else:
            raise self.error('expected a label, a word, a /regex/ or __; write punctuation in quotes: ","')
        if found[0] in ("*", "__"):
            description.tests.append(_anything)
        elif flags:
            description.tests.append(re.compile(re.escape(literal), flags).fullmatch)
        elif by_category:
            description.tests.append(lambda text: category(text) == literal)
        else:
            description.literals.add(literal)


def _anything(text: str) -> bool:
    return True
