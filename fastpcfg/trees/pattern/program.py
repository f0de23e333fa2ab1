"""Compiles a search pattern to instructions for the matcher."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fastpcfg.trees.pattern.matching import Move, Operation
from fastpcfg.trees.pattern.syntax import Condition, Description, Either, Link, Node, Not

ACCEPT = -1

# The move that each operator makes, its argument, and whether it goes on from the node that it reaches.
_MOVES = {
    "<": (Move.CHILDREN, 0, True),
    "<<": (Move.DESCENDANTS, 0, True),
    ">": (Move.PARENT, 0, False),
    ">>": (Move.PARENT, 0, True),
    ".": (Move.ADJACENT_AFTER, 0, True),
    ",": (Move.ADJACENT_BEFORE, 0, True),
    "..": (Move.AFTER, 0, True),
    ",,": (Move.BEFORE, 0, True),
    "$": (Move.SISTERS, 0, True),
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
    description: int = -1
    name: int = -1
    same_as: int = -1
    remembers: bool = False


def _nodes(conditions: list[Condition]) -> Iterator[Node]:
    for condition in conditions:
        if isinstance(condition, Link):
            yield condition.node
            yield from _nodes(condition.node.conditions)
        elif isinstance(condition, Not):
            yield from _nodes([condition.condition])
        else:
            for branch in condition.branches:
                yield from _nodes(branch)


class Program:
    """Each instruction names the one to run next, so they are made from last to first."""

    def __init__(self, root: Node) -> None:
        self.instructions: list[Instruction] = []
        self.descriptions: list[Description] = []
        self.word_relations: list[tuple[str, bool]] = []  # with whether they lead from dependent to head
        nodes = [root, *_nodes(root.conditions)]
        self.names = list(dict.fromkeys(node.name for node in nodes if node.name))
        self._referred_to = {node.same_as for node in nodes if node.same_as}
        self.registers = 1
        self._visit([(Move.SELF, 0, False)], root, 0, ACCEPT, False)

    def _add(self, instruction: Instruction) -> int:
        self.instructions.append(instruction)
        return len(self.instructions) - 1

    def _all(self, conditions: list[Condition], source: int, then: int) -> int:
        for condition in reversed(conditions):
            nodes = list(_nodes([condition]))
            if isinstance(condition, Not):
                then = self._add(
                    Instruction(Operation.NOT, then, self._all([condition.condition], source, ACCEPT))
                )
            elif any(node.name in self._referred_to for node in nodes):
                then = self._one(condition, source, then, False)
            else:
                # Nothing later depends on how this is met, so there is no use in meeting it another way.
                inner = self._one(condition, source, ACCEPT, not any(node.same_as for node in nodes))
                then = inner if then == ACCEPT else self._add(Instruction(Operation.ONCE, then, inner))
        return then

    def _one(self, condition: Link | Either, source: int, then: int, closed: bool) -> int:
        if isinstance(condition, Link):
            return self._visit(self._moves(condition.operator), condition.node, source, then, closed)
        *earlier, entry = (self._all(branch, source, then) for branch in condition.branches)
        for branch in reversed(earlier):
            entry = self._add(Instruction(Operation.EITHER, branch, entry))
        return entry

    def _moves(self, operator: str) -> list[tuple[Move, int, bool]]:
        if operator[0].isalpha():
            word, _, dependency_type = operator.partition(":")
            relation = dependency_type or word.removeprefix("has-").removesuffix("-of")
            self.word_relations.append((relation, word.endswith("-of")))
            linked = (Move.LINKED, len(self.word_relations) - 1, True)
            return [(Move.HEAD_WORD, 0, False), linked, (Move.PROJECTIONS, 0, True)]
        if operator[-1].isdigit():
            return [(Move.NTH_CHILD if operator[0] == "<" else Move.PARENT_OF_NTH, int(operator[1:]), False)]
        return [_MOVES[operator.replace("%", "$")]]

    def _visit(
        self, moves: list[tuple[Move, int, bool]], node: Node, source: int, then: int, closed: bool
    ) -> int:
        registers = [source, *range(self.registers, self.registers + len(moves))]
        self.registers += len(moves)
        then = self._all(node.conditions, registers[-1], then)
        tests: dict[str, Any] = {
            "description": len(self.descriptions) if node.description else -1,
            "name": self.names.index(node.name) if node.name else -1,
            "same_as": self.names.index(node.same_as) if node.same_as else -1,
        }
        if node.description:
            self.descriptions.append(node.description)
        for step in reversed(range(len(moves))):
            visit = Instruction(
                Operation.VISIT, then, ACCEPT, *moves[step], registers[step], registers[step + 1]
            )
            then = self._add(visit._replace(remembers=closed, **tests))
            tests = {}
        return then
