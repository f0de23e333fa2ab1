"""The one reader for a rule a line, with or without an arrow, and with its weight first or last."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import offsets_of
from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.lines import NUMBER, at_line, fields_of, read_weight
from fastpcfg.grammar.formats.roots import root_of
from fastpcfg.grammar.rules import Draft

_ARROWS = ("-->", "->", "→", "::=", "=>")
_ARROW = re.compile(rf"\s*+(?:\[?{NUMBER.pattern}\]?\s++){{0,2}}?\S+?\s*+({'|'.join(_ARROWS)})")
_DECIMAL = r"(?:\d*+\.\d++|\d++\.|\d++/\d++|\d++(?=[eE]))(?:[eE][-+]?\d++)?"
_LAST_WEIGHT = re.compile(rf"(?:[\s;](?:(\d++)|{_DECIMAL}|\({_DECIMAL}\))|\[ ?{NUMBER.pattern} ?\])\s*+$")
_BAR_AFTER_WEIGHT = re.compile(r"(?<=[\d\])])\s*+\|(?!<)")
_START = re.compile(r"(?i)(?:%? ?start(?:[ _-]?(?:symbol|variable))?(?: ?[:=] ?| ))?(\S+?)(?: ?; ?1\.?0*)?")
_HEADING = re.compile(r"(?i)(?:grammar|rules|lexicon):?")
_QUOTED = re.compile(r"""(?<!\S)(?:'[^']++'|"[^"]++")(?![^\s|\[])""")
_QUOTED_OR_BARE = re.compile(rf"{_QUOTED.pattern}|\S+")
# Earlier versions saved Johnson's format with a column of zeros, and each character of a name as it was.
_ZERO_COLUMN = re.compile(r"(?:0\t\S++\t[^\t\n]++\n)++")
_SAMPLE_LINES = 500


class Layout(NamedTuple):
    """How a file writes its rules. It holds for the whole file, so that no word passes for a weight."""

    arrow: str  # empty without one
    weight_first: bool
    weight_last: bool
    quotes: bool


# The line's number, the weight and pseudocount if any, the parent and the children.
_Rule = tuple[int, list[float], str, list[str]]


def layout_of(text: str, format: str | None = None) -> Layout:
    matches = re.finditer(r"^[^\S\n]*+(?!% ?start\s|%weighted\s)([^#\s].*)", text, re.MULTILINE)
    lines = [match[1][:1000] for match in islice(matches, _SAMPLE_LINES)]
    lines = [line for line in lines if _ARROW.match(line) or not _START.fullmatch(line.strip())]
    arrows = [match for line in lines if (match := _ARROW.match(line))]
    arrow = arrows[0][1] if arrows and 2 * len(arrows) >= len(lines) else ""
    if arrow:
        lines = [match.string for match in arrows]
        first = any(len(match.string[: match.start(1)].split()) > 1 for match in arrows)
    else:
        first = any(NUMBER.fullmatch(line.split()[0]) for line in lines[: 1 if format else 2])
    endings = [_LAST_WEIGHT.search(_before_comment(line)) for line in lines]
    decimals = [bool(ending and not ending[1]) for ending in endings]
    if first:
        last = not (format or arrow) and all(decimals)  # the left sides are numbers
    elif arrow:
        last = decimals[0] or 2 * sum(decimals) > len(lines) or (arrow != "-->" and all(endings))
        # In Johnson's format, a number alone after the arrow is a word.
        last = last and any(len(line.partition(arrow)[2].split()) > 1 or "[" in line for line in lines)
    else:
        last = (format == "discodop" and bool(lines)) or 2 * sum(map(bool, endings)) > len(lines)
    first = not last and (first or bool(format and not arrow))
    quotes = not format and not (first and arrow == "-->") and _quotes_words(text)
    return Layout(arrow, first, last, quotes)


def _quotes_words(text: str) -> bool:
    """Bare words may look quoted too, as 'n' does, but then few of them do."""
    if "'" not in text and '"' not in text:
        return False
    quoted = {word for line in text.split("\n") for word in _QUOTED.findall(line[:1000])}
    rules = re.sub(r"(?<!\S)#.*", "", text)
    bare = set(re.findall(r"(?<![^\s>])[^\W\d_A-Z]++(?!\S)", rules))
    return len(quoted) > len(bare - set(re.findall(r"^[\d. \t]*+(\w++)", rules, re.MULTILINE)))


def read(text: str, format: str | None = None, tags: Collection[str] | None = None) -> Draft:
    """A name without rules is a word, unless words are quoted or a lexicon with these `tags` holds them."""
    reader = _LineReader(text, format, tags)
    return reader.plain_counts() or reader.draft()


class _LineReader:
    def __init__(self, text: str, format: str | None, tags: Collection[str] | None) -> None:
        self.text, self.format, self.tags = text, format, tags
        self.lines = text.split("\n")
        if format == "eisner":
            self.lines = [line.partition("#")[0] for line in self.lines]
        self.layout = layout_of("\n".join(self.lines), format)
        self.verbatim = self.layout.arrow == "-->" and bool(_ZERO_COLUMN.fullmatch(text))
        self.split: Callable[[str], list[str]] = fields_of if self.verbatim else str.split
        if self.layout.quotes:
            self.split = _QUOTED_OR_BARE.findall
        self.start: tuple[int, str] | None = None
        self.weighted = False
        self.marks: dict[str, bool] = {}

    def plain_counts(self) -> Draft | None:
        """A BitPar file in bulk, if it has nothing but rules over known symbols, as a program writes it."""
        if self.format != "bitpar" or self.tags is None or self.layout != Layout("", True, False, False):
            return None
        fields, sizes = self.text.split(), np.array([len(line.split()) for line in self.lines])
        sizes = sizes[sizes > 0]
        if not len(sizes) or sizes.min() < 3:
            return None
        draft, firsts = Draft(), offsets_of(sizes)[:-1]
        try:
            draft.weights = [read_weight(fields[first]) for first in firsts.tolist()]
        except GrammarError:
            return None
        is_name = np.ones(len(fields), bool)
        is_name[firsts] = False
        names = np.array(list(map(draft.symbols.__getitem__, compress(fields, is_name.tolist()))))
        parents = firsts - np.arange(len(firsts))
        draft.lhs, draft.rhs = names[parents].tolist(), np.delete(names, parents).tolist()
        undefined = {name for name in draft.symbols if name not in self.tags}
        undefined.difference_update(map(list(draft.symbols).__getitem__, set(draft.lhs)))
        if undefined or not any(draft.weights) or not draft.symbols.keys().isdisjoint(_ARROWS):
            return None
        draft.offsets, draft.holds_counts = offsets_of(sizes - 2).tolist(), True
        draft.start = root_of(draft, self.format, self.text)
        return draft

    def draft(self) -> Draft:
        rules = list(self._rules())
        parents = dict.fromkeys(rule[2] for rule in rules)
        draft, layout = Draft(), self.layout
        symbols, terminals = draft.symbols, draft.terminals
        if self.tags is None:
            symbols.update(zip(parents, range(len(parents))))
        defined = {*parents, *(self.tags or ())}
        column = self._weight_column(rules)
        for number, numbers, parent, children in rules:
            line = self.lines[number - 1]
            if ("#" in line or not line.isascii()) and not self.verbatim:
                children = self._mended(children, line, defined)
            lhs = symbols[parent]
            if self.tags is not None:
                if not children:
                    raise self._error(number, "expected a count, a parent and at least one child")
                rhs = list(map(symbols.__getitem__, children))
            elif layout.quotes:
                rhs = [~terminals[c[1:-1]] if _QUOTED.fullmatch(c) else symbols[c] for c in children]
            elif children == [parent] and not (self.format or self.verbatim or any(map(str.isalnum, parent))):
                rhs = [~terminals[parent]]  # punctuation that is its own tag, as in the Penn Treebank
            else:
                rhs = [symbols[name] if name in parents else ~terminals[name] for name in children]
            if len(numbers) == 2 and not column:
                draft.pseudo_counts[len(draft.lhs)] = numbers[1]
            draft.add(lhs, rhs, numbers[column] if numbers else 1.0)
        if rules and not any(draft.weights):
            raise GrammarError("every weight is 0")
        if not (layout.weight_first or layout.weight_last or layout.arrow == "-->"):
            draft.weights = []
        draft.weighted = self.weighted
        draft.holds_counts = not self.weighted and self._are_counts(draft.weights)
        if self.start and self.start[1] not in defined:
            raise self._error(self.start[0], "expected a rule, or the name of a start symbol that has rules")
        if self.start:
            draft.start = symbols[self.start[1]]
        elif rules and (layout.arrow != "-->" or layout.weight_last or self.format == "eisner"):
            draft.start = root_of(draft, self.format, self.text)
        return draft

    def _are_counts(self, weights: list[float]) -> bool:
        """Probabilities that do not sum to 1 are more likely a mistake, and are not rescaled in silence."""
        if self.format or (not self.layout.weight_last and self.layout.arrow in ("", "-->")):
            return True
        return bool(weights) and all(weight.is_integer() for weight in weights)

    @staticmethod
    def _weight_column(rules: list[_Rule]) -> int:
        """Johnson's weight comes before the pseudocount, but a column of zeros cannot be weights."""
        return int(all(len(numbers) == 2 and not numbers[0] for _, numbers, _, _ in rules))

    def _error(self, number: int, problem: object) -> GrammarError:
        return at_line(number, self.lines[number - 1], problem)

    def _rules(self) -> Iterator[_Rule]:
        arrow, weight_first, weight_last, _ = self.layout
        parent = ""
        for number, line in enumerate(self.lines, 1):
            fields = self.split(line)
            if not fields or (fields[0][0] == "#" and not self._is_rule_for_hash(fields)):
                continue
            try:
                may_be_header = not parent or len(fields) < 2 or "%" in line or "#" in line
                if may_be_header and self._is_header(number, line, parent):
                    continue
                numbers: list[float] = []
                if arrow and fields[0] == "|" and parent and fields[1:2] != [arrow]:
                    rest = fields[1:]
                elif arrow:
                    numbers, parent, rest = self._around_arrow(line, fields)
                elif weight_first and len(fields) > 1:
                    numbers, parent, rest = [read_weight(fields[0])], fields[1], fields[2:]
                    if rest and rest[0] in _ARROWS[:2]:
                        raise GrammarError("this rule has an arrow, though most have none")
                elif weight_last:
                    parent, rest = fields[0], fields[1:]
                else:
                    raise GrammarError("expected a weight, a left side and a right side")
                if weight_last:
                    for weight, children in self._weighted_sides(rest):
                        yield number, [weight], parent, children
                elif weight_first or self.format:
                    if not (numbers or arrow == "-->"):
                        raise GrammarError("this rule has no weight, though others have one")
                    yield number, numbers, parent, rest
                else:
                    for children in _alternatives(rest):
                        yield number, numbers, parent, children
            except GrammarError as error:
                raise self._error(number, error) from None

    def _is_rule_for_hash(self, fields: list[str]) -> bool:
        """Whether a line is a rule for the Penn tag #, and no comment."""
        if self.layout.arrow:
            return fields[:2] == ["#", self.layout.arrow]
        if self.format == "discodop" and self.layout.weight_last:
            return len(fields) in (4, 5) and fields[-2] in ("0", "01", "10")
        return (
            self.layout.weight_last
            and len(fields) == 3
            and fields[0] == "#"
            and fields[1] in ("#", "£")
            and bool(NUMBER.fullmatch(fields[2]))
        )

    def _is_header(self, number: int, line: str, after_rule: str) -> bool:
        if _ARROW.match(line[:1000]) or NUMBER.fullmatch(line.split(None, 1)[0]):
            return False
        if self.layout.weight_last and not self.layout.arrow and _LAST_WEIGHT.search(line):
            return False
        content = " ".join(line.partition("#")[0].split())
        if content == "%weighted":
            self.weighted = True
        elif _HEADING.fullmatch(content):
            pass
        elif (match := _START.fullmatch(content)) and (content[0] == "%" or not (after_rule or self.start)):
            self.start = number, match[1]
        else:
            return False
        return True

    def _around_arrow(self, line: str, fields: list[str]) -> tuple[list[float], str, list[str]]:
        if self.layout.arrow in fields[1:4]:
            at = fields.index(self.layout.arrow, 1)
            before, after = fields[:at], fields[at + 1 :]
        elif match := _ARROW.match(line[:1000]):
            before, after = line[: match.start(1)].split(), self.split(line[match.end() :])
        else:
            raise GrammarError(f"expected a rule with {self.layout.arrow}, or a comment that starts with #")
        if len(before) > 1 and self.layout.weight_last:
            raise GrammarError("this rule has its weight first, though others have it last")
        numbers = [read_weight(before[0].strip("[]"))] if len(before) > 1 else []
        if len(before) > 2:
            if not NUMBER.fullmatch(before[1]):
                raise GrammarError("expected one left side, after a weight and perhaps a pseudocount")
            numbers.append(read_weight(before[1].removeprefix("-") if numbers[0] else before[1]))
        return numbers, before[-1], after

    def _weighted_sides(self, fields: list[str]) -> Iterator[tuple[float, list[str]]]:
        rest = _before_comment(" ".join(fields))
        if self.format == "discodop" and not self.layout.arrow:
            *children, weight = rest.split() or [""]
            yield read_weight(weight), _in_order(children)
            return
        for side in _BAR_AFTER_WEIGHT.split(rest) if self.layout.arrow else [rest]:
            side = " " + side
            if not (ending := _LAST_WEIGHT.search(side)):
                raise GrammarError("expected a weight such as 0.25 at the end, as other rules have")
            children = self.split(side[: ending.start()])
            if (
                len(children) > 1
                and children[-1] in (";", ":", "#", ",")
                and self._parts_weights(children[-1])
            ):
                children.pop()
            if self.layout.arrow and "|" in children[1:]:
                raise GrammarError("an alternative has no weight, though others have one")
            yield read_weight(ending[0].strip(" ;[]()")), children

    def _parts_weights(self, mark: str) -> bool:
        """Whether every rule has this mark before its weight, so that it is no child."""
        if mark not in self.marks:
            self.marks[mark] = bool(self.layout.arrow) and all(
                mark in line[match.end() :].split()[1:]
                for line in self.lines
                if (match := _ARROW.match(line[:1000])) and not re.match(r"\s*+#\S", line)
            )
        return self.marks[mark]

    def _mended(self, children: list[str], line: str, defined: set[str]) -> list[str]:
        """Without a comment, and with a word made whole again if it holds a no-break space."""
        if "#" in line and not self.layout.weight_last and not ("\t#\t" in line and " " not in line):
            # The mark is a child if it comes first, or last and alone, or among symbols that have rules.
            mark = 0
            for at in range(1, len(children) - (children[-1:] == ["#"])):
                mark = at if children[at][0] == "#" else mark
                if mark and children[at] not in defined:
                    children = children[:mark]
                    break
        if len(children) > 1 and self.tags is None and not line.isascii() and defined.isdisjoint(children):
            return next(([field] for field in fields_of(line) if field.split() == children), children)
        return children


def _before_comment(line: str) -> str:
    """Where the weight comes last, a comment can only follow it. Any earlier # is a name."""
    for mark in islice(re.finditer("#", line), 20):
        ending = _LAST_WEIGHT.search(line, 0, mark.start())
        # In `CD -> 7 # 0.5`, the mark parts a word from its weight.
        if ending and not (ending[1] and NUMBER.fullmatch(line[mark.end() :].strip())):
            return line[: mark.start()]
    return line


def _alternatives(fields: list[str]) -> list[list[str]]:
    sides: list[list[str]] = [[]]
    has_bar = "|" in fields
    for at, field in enumerate(fields):
        if field[0] == "#" and at > 0 and fields[at - 1] != "|" and has_bar:
            break
        if field == "|" and len(fields) > 1:
            sides.append([])
        else:
            sides[-1].append(field)
    return sides


def _in_order(fields: list[str]) -> list[str]:
    """The children of one of disco-dop's rules, as its yield function orders them."""
    if len(fields) not in (2, 3) or fields[-1].strip("01,"):
        raise GrammarError("expected a parent, one or two children, a yield function and a weight")
    *children, order = fields
    if order not in (("0",), ("01", "10"))[len(children) - 1]:
        raise GrammarError(f"the yield function {order} is not that of a context-free rule")
    return children[::-1] if order == "10" else children
