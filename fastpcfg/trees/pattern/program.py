"""Compiles search patterns to instructions for the matcher."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from fastpcfg.trees.pattern.flat_tree import Move
from fastpcfg.trees.pattern.labels import Description
from fastpcfg.trees.pattern.matching import Operation
from fastpcfg.trees.pattern.syntax import Capture, Condition, Either, Maybe, Not, PatternNode, Related

_Key = TypeVar("_Key", bound=Hashable)

ACCEPT = NONE = -1

# The move that each operator makes, its argument, and whether it goes on from the node that it reaches.
_MOVES = {
    "==": (Move.SELF, 0, False),
    ":": (Move.ANYWHERE, 0, True),
    "<": (Move.CHILDREN, 0, True),
    "<=": (Move.SELF_AND_CHILDREN, 0, True),
    "<<": (Move.DESCENDANTS, 0, True),
    "<<<": (Move.LEAVES, 0, True),
    ">": (Move.PARENT, 0, False),
    ">>": (Move.PARENT, 0, True),
    ".": (Move.ADJACENT_AFTER, 0, True),
    ",": (Move.ADJACENT_BEFORE, 0, True),
    "..": (Move.AFTER, 0, True),
    ",,": (Move.BEFORE, 0, True),
    "$": (Move.SISTERS, 0, True),
    "<+": (Move.CHAIN_DOWN, 0, True),
    ">+": (Move.CHAIN_UP, 0, True),
    ".+": (Move.CHAIN_AFTER, 0, True),
    ",+": (Move.CHAIN_BEFORE, 0, True),
}
for _marks, _move in [(".+", Move.NEXT_SISTER), (",-", Move.PREVIOUS_SISTER)]:
    _MOVES |= {"$" + mark * count: (_move, 0, count == 2) for mark in _marks for count in (1, 2)}
for _marks, _down, _up, _place in [
    (",", Move.NTH_CHILD, Move.PARENT_OF_NTH, 1),
    ("-'`", Move.NTH_CHILD, Move.PARENT_OF_NTH, -1),
    (":", Move.ONLY_CHILD, Move.PARENT_OF_ONLY, 0),
    ("#", Move.HEAD_CHILD, Move.PARENT_OF_HEAD, 0),
]:
    for _arrow, _move in [("<", _down), (">", _up)]:
        _MOVES |= {_arrow * count + mark: (_move, _place, count == 2) for mark in _marks for count in (1, 2)}
_NUMBERED = {"<": Move.NTH_CHILD, ">": Move.PARENT_OF_NTH, "<<<": Move.NTH_LEAF}


class Instruction(NamedTuple):
    """The fields of the matcher's struct of the same name, which explains them."""

    operation: int
    then: int
    other: int = ACCEPT
    move: int = 0
    argument: int = 0
    repeats: bool = False
    source: int = 0
    target: int = 0
    description: int = NONE
    name: int = NONE
    same_as: int = NONE
    same_label_as: int = NONE
    by_category: bool = False
    captures: int = NONE
    failures: int = NONE
    reached: int = NONE


def _nodes(conditions: list[Condition]) -> Iterator[PatternNode]:
    for condition in conditions:
        if isinstance(condition, Related):
            yield condition.node
            yield from _nodes(condition.node.conditions)
        elif isinstance(condition, Either):
            for branch in condition.branches:
                yield from _nodes(branch)
        else:
            yield from _nodes([condition.condition])


def _number(table: dict[_Key, int], key: _Key | None) -> int:
    return NONE if key is None else table.setdefault(key, len(table))


class PatternProgram:
    """Each instruction names the one to run next, so they are made from last to first.

    A pattern reports the first way in which a node fits, or with `every`, all the ways.
    """

    def __init__(self, patterns: Iterable[PatternNode], every: bool = False) -> None:
        self.instructions: list[Instruction] = []
        self.descriptions: dict[Description, int] = {}
        self.slots: dict[str, int] = {}  # of node names, and of variables, which start with %
        self.captures: list[list[tuple[Capture, int]]] = []  # each with its variable's slot
        self.word_relations: list[tuple[str, bool]] = []  # with whether they lead from dependent to head
        self.registers = 1
        self.rows = 0  # of one flag for each node of a tree
        self.entries = [self._pattern(pattern, every) for pattern in patterns]

    def literals(self) -> set[str] | None:
        """All the labels and words that are asked for; or None, if the spelling of others matters too."""
        choices = [choice for description in self.descriptions for choice in description.choices]
        plain = [text for text, by_category in choices if isinstance(text, str) and not by_category]
        compares = any(step.same_label_as != NONE for step in self.instructions)
        return None if compares or len(plain) < len(choices) else set(plain)

    def _pattern(self, root: PatternNode, every: bool) -> int:
        nodes = [root, *_nodes(root.conditions)]
        for node in nodes:
            _number(self.slots, node.name)
        uses = Counter(capture.variable for node in nodes for capture in node.captures)
        self._shared_variables = {variable for variable, count in uses.items() if count > 1}
        self._referred_to = {name for node in nodes for name in (node.same_as, node.same_label_as) if name}
        self._every = every
        report = self._add(Instruction(Operation.REPORT, ACCEPT, repeats=every))
        return self._visit(Related("==", root), 0, report, False)

    def _add(self, instruction: Instruction) -> int:
        self.instructions.append(instruction)
        return len(self.instructions) - 1

    def _new_row(self, wanted: bool) -> int:
        self.rows += wanted
        return self.rows - 1 if wanted else NONE

    def _all(self, conditions: list[Condition], source: int, then: int) -> int:
        for condition in reversed(conditions):
            if isinstance(condition, Not):
                every, self._every = self._every, False
                forbidden = self._all([condition.condition], source, ACCEPT)
                self._every = every
                then = self._add(Instruction(Operation.NOT, then, forbidden))
                continue
            nodes = list(_nodes([condition]))
            if self._every or any(
                node.name in self._referred_to
                or any(capture.variable in self._shared_variables for capture in node.captures)
                for node in nodes
            ):
                then = self._one(condition, source, then, False)
            else:
                # Nothing later depends on how this is met, so there is no use in meeting it another way.
                closed = not any(node.same_as or node.same_label_as for node in nodes)
                inner = self._one(condition, source, ACCEPT, closed)
                then = inner if then == ACCEPT else self._add(Instruction(Operation.ONCE, then, inner))
        return then

    def _one(self, condition: Related | Either | Maybe, source: int, then: int, closed: bool) -> int:
        if isinstance(condition, Related):
            return self._visit(condition, source, then, closed)
        if isinstance(condition, Maybe) and isinstance(condition.condition, Related):
            # As in Tregex, one optional relation is met in the first way only, and a group in every way.
            inner = self._visit(condition.condition, source, ACCEPT, closed)
            return self._add(
                Instruction(Operation.ONCE, then, self._add(Instruction(Operation.EITHER, inner)))
            )
        if isinstance(condition, Maybe):
            flag, self.registers = self.registers, self.registers + 1
            met = self._add(Instruction(Operation.MET, then, target=flag))
            inner = self._all([condition.condition], source, met)
            return self._add(Instruction(Operation.MAYBE, then, inner, target=flag))
        *earlier, entry = [self._all(branch, source, then) for branch in condition.branches]
        for branch in reversed(earlier):
            entry = self._add(Instruction(Operation.EITHER, branch, entry))
        return entry

    def _moves(self, link: Related) -> list[tuple[Move, int, bool]]:
        operator = link.operator.replace("%", "$")
        if operator[0].isalpha():
            word, _, dependency_type = link.operator.partition(":")
            relation = dependency_type or word.removeprefix("has-").removesuffix("-of")
            self.word_relations.append((relation, word.endswith("-of")))
            linked = (Move.LINKED, len(self.word_relations) - 1, True)
            return [(Move.HEAD_WORD, 0, False), linked, (Move.PROJECTIONS, 0, True)]
        if operator[-1].isdigit():
            arrow = operator.rstrip("-0123456789")
            return [(_NUMBERED[arrow], int(operator.removeprefix(arrow)), False)]
        move, argument, repeats = _MOVES[operator]
        if move >= Move.CHAIN_DOWN:
            argument = _number(self.descriptions, link.through)
        return [(move, argument, repeats)]

    def _tests(self, node: PatternNode) -> dict[str, Any]:
        if node.captures:
            self.captures.append([(it, _number(self.slots, f"%{it.variable}")) for it in node.captures])
        return {
            "description": _number(self.descriptions, node.description),
            "name": _number(self.slots, node.name),
            "same_as": _number(self.slots, node.same_as),
            "same_label_as": _number(self.slots, node.same_label_as),
            "by_category": node.by_category,
            "captures": len(self.captures) - 1 if node.captures else NONE,
        }

    def _visit(self, link: Related, source: int, then: int, closed: bool) -> int:
        """`closed` says that the outcome depends on nothing but the node that is reached."""
        moves = self._moves(link)
        registers = [source, *range(self.registers, self.registers + len(moves))]
        self.registers += len(moves)
        then = self._all(link.node.conditions, registers[-1], then)
        tests = self._tests(link.node)
        for step in reversed(range(len(moves))):
            tests["failures"] = self._new_row(closed and then != ACCEPT)
            tests["reached"] = self._new_row(moves[step][0] >= Move.CHAIN_AFTER)
            tests["source"], tests["target"] = registers[step : step + 2]
            then = self._add(Instruction(Operation.VISIT, then, ACCEPT, *moves[step], **tests))
            tests = {}
        return then
