"""A grammar of elementary trees, with the probability of each choice at each node."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from fastpcfg.errors import GrammarError
from fastpcfg.files import StrPath, read_text
from fastpcfg.grammar.adjoining.text import Constraint, ElementaryTree, Text
from fastpcfg.grammar.formats.table import naming
from fastpcfg.grammar.table import ROUNDING, SLACK
from fastpcfg.trees.elementary import Address, Slot, addressed
from fastpcfg.trees.tree import Tree

# The sides of its foot on which an auxiliary tree may have words.
LEFT, RIGHT, BOTH = 1, 2, 3


@dataclass(frozen=True, eq=False)
class Choice:
    """What may happen at a node. Nodes with the same label and constraint share one."""

    weights: dict[int, float]  # by the number of the tree
    nothing: float  # the weight of no adjunction


class TreeGrammar:
    """A tree-adjoining grammar, from its text. `choices[tree][address]` is what may happen at a node."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise GrammarError(f"TreeGrammar takes a str, not a {type(text).__name__}; load takes a path")
        self.text, self._source = text, Text(text)
        self.entries = self._source.entries
        self._numbers: dict[str, int] = {}
        self._by_root: dict[tuple[Hashable, bool], list[int]] = defaultdict(list)
        self._known: dict[tuple[Hashable, bool, Constraint], Choice] = {}
        self._has_weights = any(entry.weight is not None for entry in self.entries)
        self._has_probabilities = self._has_weights and not self._source.weighted
        for number, entry in enumerate(self.entries):
            if self._numbers.setdefault(str(entry), number) != number:
                first = self.entries[self._numbers[str(entry)]]
                raise self.error(entry, f"{entry} is on line {first.line} too; each tree needs its own name")
            if self._has_weights and entry.weight is None:
                raise self.error(entry, "this tree has no [probability], though others have one")
            self._by_root[entry.tree.label, entry.foot is not None].append(number)
        first = next((entry for entry in self.entries if entry.foot is None), self.entries[0])
        self.start = self._source.start or first.tree.label
        self.opening = self._choice(self.start, False, Constraint(), self._source.start_line or first.line)
        self.choices = list(map(self._choices_in, self.entries))

    @classmethod
    def load(cls, path: StrPath, encoding: str | None = None, start: object = None) -> Self:
        text = read_text(path, encoding)
        if start is not None:
            text += f"\n%start {start}\n"  # a model file keeps only the text
        with naming(path):
            return cls(text)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.text,)

    def error(self, entry: ElementaryTree, problem: str) -> GrammarError:
        return self._source.error(entry.line, problem)

    def _choices_in(self, entry: ElementaryTree) -> dict[Address, Choice]:
        return {
            address: self._choice(node.label, type(node) is Tree, entry.constraints[address], entry.line)
            for address, node in addressed(entry.tree)
            if type(node) in (Tree, Slot)
        }

    def _choice(self, label: Hashable, adjoins: bool, constraint: Constraint, line: int) -> Choice:
        key = label, adjoins, constraint
        if key not in self._known:
            try:
                self._known[key] = self._weigh(*key)
            except GrammarError as error:
                raise self._source.error(line, error) from None
        return self._known[key]

    def _weigh(self, label: Hashable, adjoins: bool, constraint: Constraint) -> Choice:
        kind = "auxiliary" if adjoins else "initial"
        weights = {}
        if constraint.choices is None:
            weights = {number: self.entries[number].weight for number in self._by_root[label, adjoins]}
        for name, weight in constraint.choices or ():
            if name not in self._numbers:
                raise GrammarError(f"no tree is named {name}")
            entry = self.entries[self._numbers[name]]
            if (entry.tree.label, entry.foot is not None) != (label, adjoins):
                raise GrammarError(f"{name} is not an {kind} tree with the root {label}")
            if weight is not None and not self._has_weights:
                raise GrammarError("a list has probabilities, so each tree needs its [probability] too")
            weights[self._numbers[name]] = entry.weight if weight is None else weight
        usable = {number: weight or 1.0 for number, weight in weights.items() if weight != 0}
        required = constraint.obligatory or not adjoins
        if required and not usable:
            raise GrammarError(
                f"{label} needs an {kind} tree with the root {label}, and there is none to take"
            )
        if not self._has_probabilities:
            return Choice(usable, 0.0 if required else 1.0)

        total = sum(usable.values())
        has_numbers = any(weight is not None for _, weight in constraint.choices or ())
        if required and constraint != Constraint() and not has_numbers and total < math.inf:
            return Choice({number: weight / total for number, weight in usable.items()}, 0.0)
        if total > 1 + SLACK or (required and total < 1 - SLACK):
            raise GrammarError(
                f"the probabilities of the {kind} trees for {label} sum to {total:.6g}, "
                f"{'not' if required else 'more than'} 1; to use them as weights, add the line %weighted"
            )
        return Choice(usable, 0.0 if required or total > 1 - ROUNDING else 1 - total)

    @cached_property
    def sides(self) -> list[int]:
        """For each auxiliary tree, with all that may adjoin between its root and its foot; else 0."""
        # Words spread from a tree to the choices that offer it, and from a choice to the spines it is on.
        spreads_to: dict[int | Choice, list[int | Choice]] = defaultdict(list)
        waiting: list[tuple[int | Choice, int]] = []
        for (_, adjoins, _), choice in self._known.items():
            for number in choice.weights if adjoins else ():
                spreads_to[number].append(choice)
                spreads_to[self.choices[number][()]].append(choice)
        for number, entry in enumerate(self.entries):
            node, foot = entry.tree, entry.foot or ()
            for depth, place in enumerate(foot):
                waiting.append((number, LEFT * (place > 1) + RIGHT * (place < len(node.children))))
                if depth:
                    spreads_to[self.choices[number][foot[:depth]]].append(number)
                node = node.children[place - 1]
        found: dict[int | Choice, int] = defaultdict(int)
        while waiting:
            target, sides = waiting.pop()
            if sides & ~found[target]:
                found[target] |= sides
                waiting += [(further, sides) for further in spreads_to[target]]
        return [found[number] for number in range(len(self.entries))]

    @property
    def wrapping(self) -> list[str]:
        """The trees that may have words on both sides of their foot. Without any, this is a TIG."""
        return [str(entry) for entry, sides in zip(self.entries, self.sides) if sides == BOTH]
