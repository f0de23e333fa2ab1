"""Reads a search pattern in the notation of Tregex, with some of TGrep2's."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from fastpcfg.errors import FastpcfgError
from fastpcfg.limits import PATTERN_PARTS
from fastpcfg.trees.pattern.labels import Description, LabelChoice, compile_regex
from fastpcfg.trees.pattern.relations import RELATIONS

_NAMES = "|".join(RELATIONS)
_OPERATOR = re.compile(
    r"<\.\.\.|<<<(?:-?\d+)?|[<>.,]\+(?=\s*\()|[<=]=|:"
    r"|(?:<<|>>)[-,'`:#]?|[<>](?:-?\d+|[-,'`:#])?|[$%](?:\.\.?|,,?|\+\+?|--?)?|\.\.?|,,?"
    rf"|(?:has-(?:{_NAMES})|(?:{_NAMES})-of)(?::\S+)?(?![^\s(])"
)
_CONDITION = re.compile(rf"[\s!?(]*(?:\[|{_OPERATOR.pattern})")
# A dollar sign that ends a label, as in PRP$, belongs to it, and so does an apostrophe, as in n't.
_LITERAL = re.compile(
    r"""[^][\s;:.,&|<>()$!@%^="/`~](?:(?!#\d+%)[^][\s;:.,&|<>(){}$!@%?="])*(?:\$(?![^][\s)|=;}]))?"""
)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_REGEX = re.compile(r"/((?:[^/\\]|\\.)*)/")
_NAME = re.compile(r"=\s*(\w[\w-]*)")
_SAME_LABEL = re.compile(r"(@?)\s*~\s*(\w[\w-]*)")
_GROUP = re.compile(r"#\s*(\d{1,9})\s*%\s*(\w+)")
_ROOT = re.compile(r"(!?)\s*_ROOT_(?![\w-])")
_TIGHT_BAR = re.compile(r"\|[^\s(]")
_SPACE = re.compile(r"\s*")
_ANYTHING = re.compile("")
_NEGATED_REFERENCE = re.compile(r"!\s*@?[=~]\s*\w")
_MARKED_NODE = re.compile(r"`[\w(/]")

# What a character means where a relation should be.
_MISTAKES = {
    ";": "TGrep2's ; and macros are not supported; use a file of patterns",
    "~": "TGrep2's A ~ B is not supported; write A=x : ~x",
    "|": "alternative labels have no spaces between them, as in NN|NNS",
}


class PatternError(FastpcfgError):
    """A search pattern is malformed."""


class Capture(NamedTuple):
    """A variable group: wherever a variable occurs, its group must hold the same text."""

    source: LabelChoice
    group: int
    variable: str


@dataclass
class PatternNode:
    description: Description | None = None  # None fits every node
    name: str | None = None
    same_as: str | None = None
    same_label_as: str | None = None
    by_category: bool = False  # how `same_label_as` compares
    captures: list[Capture] = field(default_factory=list)
    conditions: list["Condition"] = field(default_factory=list)


class Related(NamedTuple):
    operator: str
    node: PatternNode
    through: Description | None = None  # the X of <+(X)


class Either(NamedTuple):
    branches: list[list["Condition"]]


class Not(NamedTuple):
    condition: "Condition"


class Maybe(NamedTuple):
    condition: "Condition"


Condition = Related | Either | Not | Maybe


def read_pattern(text: str) -> PatternNode:
    reader = _PatternReader(text)
    node = reader.alternatives()
    if reader.skip_space() < len(text):
        raise reader.unexpected("a relation such as < or $; quote a label that has punctuation in it")
    return node


class _PatternReader:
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

    def unexpected(self, expected: str) -> PatternError:
        return self.error(_MISTAKES.get(self.text[self.position : self.position + 1], f"expected {expected}"))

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
            raise self.unexpected(f"a relation, or {bracket} to close character {opened}")

    def at_condition(self, after: str = "") -> bool:
        start = self.skip_space()
        return self.text.startswith(after, start) and bool(_CONDITION.match(self.text, start + len(after)))

    def alternatives(self) -> PatternNode:
        """Whole patterns between bars, which make one node that is any of them."""
        before, named = self.names, set()
        nodes: list[PatternNode] = []
        while not nodes or self.take("|"):
            self.names = set(before)
            nodes.append(self.node())
            if self.at_condition() or self.text.startswith(("!", "?"), self.position):
                nodes[-1].conditions += self.disjunction()
            named |= self.names
        self.names = named
        if len(nodes) == 1:
            return nodes[0]
        return PatternNode(conditions=[Either([[Related("==", node)] for node in nodes])])

    def disjunction(self) -> list[Condition]:
        before, named = self.names, set()
        branches: list[list[Condition]] = []
        while not branches or (self.at_condition(after="|") and self.take("|")):
            self.names = set(before)
            branches.append([self.condition()])
            while self.take("&") or self.at_condition():
                branches[-1].append(self.condition())
            named |= self.names
        self.names = named
        return branches[0] if len(branches) == 1 else [Either(branches)]

    def condition(self) -> Condition:
        for mark, other in "!?", "?!":
            if self.take(mark):
                self.count_part()
                if self.take(other):
                    raise self.error("a relation cannot be both negated and optional", self.position - 1)
                before = set(self.names)
                condition = self.condition()
                if mark == "?":
                    return Maybe(condition)
                self.names = before
                return Not(condition)
        for opening, closing in "[]", "()":
            if self.take(opening):
                self.count_part()
                opened = self.position
                conditions = self.disjunction()
                self.close(closing, opened)
                return Either([conditions])
        return self.relation()

    def relation(self) -> Condition:
        if not (found := self.match(_OPERATOR)):
            raise self.unexpected("a relation such as < or $")
        operator = found[0]
        if re.fullmatch(r"[<>]+-?(0+|\d{10,})", operator):
            raise self.error("children and leaves are counted from 1, or from -1 at the end", found.start())
        if re.match(r"\w.*:", operator) and not re.fullmatch(r".*dependent.*?:.+/.+/.+", operator):
            raise self.error("a type is written as in dependent-of:S/VP/NP", found.start())
        if operator == "<...":
            return self.children()
        through = None
        if re.fullmatch(r"[<>.,]\+", operator) and self.take("("):
            through = self.description()
            if not self.take(")"):
                raise self.error(f"expected ), since {operator}(...) holds a label and nothing more")
        return Related(operator, self.node(), through)

    def children(self) -> Condition:
        if not self.take("{"):
            raise self.error("expected the children, as in <... { DT ; NN }")
        self.count_part()
        opened = self.position
        conditions: list[Condition] = []
        while not conditions or self.take(";"):
            conditions.append(Related(f"<{len(conditions) + 1}", self.alternatives()))
        self.close("}", opened)
        return Either([[Not(Related(f"<{len(conditions) + 1}", PatternNode())), *conditions]])

    def node(self) -> PatternNode:
        self.count_part()
        if self.take("("):
            opened = self.position
            node = self.alternatives()
            self.close(")", opened)
            return node
        if found := self.match(_NAME):
            return PatternNode(same_as=self.earlier(found, 1))
        if found := self.match(_SAME_LABEL):
            node = PatternNode(same_label_as=self.earlier(found, 2), by_category=bool(found[1]))
        elif found := self.match(_ROOT):
            has_parent = Related(">", PatternNode())
            node = PatternNode(conditions=[has_parent if found[1] else Not(has_parent)])
        else:
            node = PatternNode(self.description())
            while found := self.match(_GROUP):
                node.captures.append(self.capture(node.description, found))
        if name := self.match(_NAME):
            if name[1] in self.names:
                raise self.error(f"two nodes are named {name[1]}", name.start())
            self.names.add(name[1])
            node.name = name[1]
        return node

    def earlier(self, found: re.Match[str], group: int) -> str:
        if found[group] not in self.names:
            raise self.error(f"no earlier node outside a negation is named {found[group]}", found.start())
        return found[group]

    def capture(self, description: Description | None, found: re.Match[str]) -> Capture:
        choice, *others = description.choices if description and not description.negated else [None]
        if others or choice is None or isinstance(choice.expected, str):
            raise self.error("a variable group follows one /regex/ that is not negated", found.start())
        if int(found[1]) > choice.expected.groups:
            raise self.error(f"the regular expression has no group {found[1]}", found.start())
        return Capture(choice, int(found[1]), found[2])

    def description(self) -> Description | None:
        if found := self.match(_NEGATED_REFERENCE):
            cause = "! cannot stand before =name or ~name; write (__ !== =name) or (__ !== ~name)"
            raise self.error(cause, found.start())
        negated, by_category = self.take("!"), False
        choices = set()
        while True:
            by_category |= self.take("@")
            choices.add(LabelChoice(self.expected(), by_category))
            # With a space on either side, a bar divides relations or whole patterns.
            if not _TIGHT_BAR.match(self.text, self.position) or self.at_condition(after="|"):
                break
            self.position += 1
        if not negated and any(choice.expected is _ANYTHING for choice in choices):
            return None
        return Description(frozenset(choices), negated)

    def expected(self) -> str | re.Pattern[str]:
        flags = re.IGNORECASE if self.take("i@") else re.NOFLAG
        if found := self.match(_REGEX):
            try:
                return compile_regex(found[1], flags)
            except (re.error, OverflowError, RecursionError) as error:
                raise self.error(f"bad regular expression: {error}", found.start()) from None
        if found := self.match(_QUOTED):
            literal = re.sub(r'\\(["\\])', r"\1", found[1])
        elif found := self.match(_LITERAL):
            literal = found[0]
        elif self.text.startswith(('"', "/"), self.position):
            raise self.error(f"this {self.text[self.position]} is never closed")
        elif _MARKED_NODE.match(self.text, self.position):
            raise self.error("TGrep2's ` is not supported; name the node, as in NP=x")
        else:
            raise self.error('expected a label, a word, a /regex/ or __; write punctuation in quotes: ","')
        if found[0] == "_ROOT_":
            raise self.error("_ROOT_ stands alone, and not among labels or in a chain", found.start())
        if found[0] in ("*", "__"):
            return _ANYTHING
        return re.compile(rf"\A{re.escape(literal)}\Z", flags) if flags else literal
