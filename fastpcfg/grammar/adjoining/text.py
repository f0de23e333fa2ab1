"""The text of a grammar of elementary trees. docs/tig.md gives the syntax."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fastpcfg import limits
from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.lines import at_line, read_weight, without_marks
from fastpcfg.trees.elementary import Address, Foot, Slot, spell
from fastpcfg.trees.tree import Tree

_TOKEN = re.compile(
    r"""(?P<quoted>'[^']++'|"[^"]++")(?![^\s()])"""
    r"|(?P<weight>\[[^\[\]]*+\])"
    r"""|(?P<atom>[^\s(){}\[\]'"#][^\s(){}\[\]]*+)(?:\s*+\{(?P<list>[^{}]*+)\})?"""
    r"|(?P<comment>#.*)|\S"
)
_NAME = re.compile(r"\s*+([^\s:(){}\[\]#,=]++)\s*+:")
_CHOICE = re.compile(r"([^\s,=]++)(?:\s*+=\s*+([^\s,]*+))?")
_EXPECTED = "expected a tree such as sleeps: (S NP! (VP sleeps)) [0.5], or a comment that starts with #"


class Constraint(NamedTuple):
    """What a node says about the trees that may substitute or adjoin there."""

    choices: tuple[tuple[str, float | None], ...] | None = None  # None for all with the node's label
    obligatory: bool = False


@dataclass
class ElementaryTree:
    """One elementary tree as written."""

    line: int
    name: str | None = None
    tree: Tree = field(init=False)
    weight: float | None = None
    foot: Address | None = None
    constraints: dict[Address, Constraint] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.name or spell(self.tree)


class Text:
    """Raises GrammarError, with the line, unless the text is well formed."""

    def __init__(self, text: str) -> None:
        self.lines = without_marks(text.replace("\r\n", "\n").replace("\r", "\n")).split("\n")
        self.entries: list[ElementaryTree] = []
        self.start: str | None = None
        self.start_line = 0
        self.weighted = False
        self._labels: set[str] = set()
        self._bare_words: dict[str, int] = {}
        self._open: list[tuple[str, list[Any]]] = []
        self._name: str | None = None
        for number, line in enumerate(self.lines, 1):
            self._number = number
            try:
                self._read_line(line)
            except GrammarError as error:
                raise self.error(self._number, error) from None
        if self._open:
            raise self.error(self.entries[-1].line, "this tree is never closed; a ) is missing")
        if self._name or not self.entries:
            raise GrammarError(f"no tree follows {self._name}:" if self._name else "the grammar has no trees")
        for word, number in self._bare_words.items():
            if word in self._labels and word[0].isalpha():
                advice = f"write {word}! to substitute, {word}* for a foot, or '{word}' for the word"
                raise self.error(number, f"the leaf {word} is also a label; {advice}")

    def error(self, number: int, problem: object) -> GrammarError:
        return at_line(number, self.lines[number - 1], problem)

    def _read_line(self, line: str) -> None:
        if not self._open and line.lstrip().startswith("%"):
            self._read_directive(line.partition("#")[0].split())
            return
        at = 0
        while True:
            if not self._open and not self._name and (name := _NAME.match(line, at)):
                self._name, at = name[1], name.end()
            token = _TOKEN.search(line, at)
            if not token or token["comment"]:
                return
            at = token.end()
            if self._open:
                self._read_inside(token)
            else:
                self._read_outside(token)

    def _read_directive(self, fields: list[str]) -> None:
        if fields[0] == "%start" and len(fields) == 2:
            self.start, self.start_line = fields[1], self._number
        elif fields == ["%weighted"]:
            self.weighted = True
        else:
            raise GrammarError("the directives are %start LABEL and %weighted")

    def _read_outside(self, token: re.Match[str]) -> None:
        if token[0] == "(":
            self.entries.append(ElementaryTree(self._number, self._name))
            self._name = None
            self._open.append(("", []))
        elif token["weight"] and self.entries and self.entries[-1].weight is None and not self._name:
            self.entries[-1].weight = read_weight(token[0][1:-1])
        else:
            raise GrammarError("a ) closes nothing" if token[0] == ")" else _EXPECTED)

    def _read_inside(self, token: re.Match[str]) -> None:
        label, children = self._open[-1]
        if token[0] in ("'", '"'):
            raise GrammarError(f"the quote {token[0]} is not closed at the end of a word")
        if not label:
            self._read_label(token)
        elif token[0] == "(":
            if len(self._open) >= limits.ELEMENTARY_TREE_DEPTH:
                raise GrammarError(
                    f"the tree is deeper than the limit of {limits.ELEMENTARY_TREE_DEPTH} nodes"
                )
            self._open.append(("", []))
        elif token[0] == ")":
            self._open.pop()
            if self._open:
                self._open[-1][1].append(Tree(label, children))
            else:
                self.entries[-1].tree = Tree(label, children)
        elif token["quoted"]:
            children.append(token[0][1:-1])
        elif token["atom"]:
            self._read_leaf(token["atom"], token["list"])
        elif token["weight"]:
            raise GrammarError(f"a ) is missing in the tree that starts on line {self.entries[-1].line}")
        else:
            raise GrammarError(f"unexpected {token[0]}; a list goes on one line, as in VP{{often, really}}")

    def _read_label(self, token: re.Match[str]) -> None:
        label, marked, mark = (token["atom"] or "").partition("@")
        if not label:
            raise GrammarError(f"expected a label after (, found {token[0][:40]}")
        if len(label) > 1 and label[-1] in "!↓*":
            raise GrammarError(f"{label} is a leaf, and takes no brackets")
        if marked and mark.upper() not in ("NA", "OA"):
            raise GrammarError(f"unknown mark @{mark}; @NA bars adjunction and @OA requires it")
        if mark.upper() == "NA" and token["list"]:
            raise GrammarError(f"{label}@NA takes no adjunction, and so no list of trees")
        choices = () if mark.upper() == "NA" else _choices(token["list"])
        self.entries[-1].constraints[self._address()[:-1]] = Constraint(choices, mark.upper() == "OA")
        self._open[-1] = label, []
        self._labels.add(label)

    def _read_leaf(self, atom: str, listed: str | None) -> None:
        entry, children = self.entries[-1], self._open[-1][1]
        # Nothing adjoins at a foot in any case, but grammars often say so.
        atom = re.sub(r"(?i)(?<=.)(\*@NA|@NA\*)$", "*", atom)
        label, mark = atom[:-1], atom[-1] if len(atom) > 1 else None
        if re.search(r"(?i)@[NO]A[!↓*]?$", atom):
            raise GrammarError(f"{atom} is misplaced; a mark follows a label directly, as in (S@NA a S*)")
        if mark in ("!", "↓"):
            entry.constraints[self._address()] = Constraint(_choices(listed))
            children.append(Slot(label))
        elif listed is not None:
            raise GrammarError(f"{atom} takes no list of trees; a label or a substitution node does")
        elif mark == "*":
            if entry.foot is not None:
                raise GrammarError(f"{atom} is a second foot, and a tree may have only one")
            if label != self._open[0][0]:
                raise GrammarError(f"the foot {atom} must have its root's label, {self._open[0][0]}")
            entry.foot = self._address()
            children.append(Foot(label))
        elif mark and atom[0] in "‘“":
            raise GrammarError(f"{atom} has curly quotes; use straight ones, or none")
        elif atom != "ε":
            self._bare_words.setdefault(atom, self._number)
            children.append(atom)

    def _address(self) -> Address:
        """Of the next child of the innermost open node."""
        return tuple(len(children) + 1 for _, children in self._open)


def _choices(listed: str | None) -> tuple[tuple[str, float | None], ...] | None:
    if listed is None:
        return None
    found = _CHOICE.finditer(listed)
    choices = tuple((match[1], None if match[2] is None else read_weight(match[2])) for match in found)
    if len({weight is None for _, weight in choices}) > 1:
        raise GrammarError("in a list of trees, give all a probability or none, as in {a=0.1, b=0.2}")
    if len(dict(choices)) < len(choices):
        raise GrammarError("a list names a tree twice")
    return choices
