"""Lark's grammars, which Lark itself reads. The symbols are laid out so that trees have Lark's nodes."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.lines import at_line
from fastpcfg.grammar.lark_lexer import INDENTS, LarkLexer, TokenType, lark_module
from fastpcfg.grammar.rules import Alias, Draft, Hidden

_STARTS = "start", "file_input"
_NEWLINES = "_NEWLINE", "_NL"
_PLACE = re.compile(r",? at line (\d+),? col(?:umn)? (\d+)")
# A node has no children, one, or this for more.
_SEVERAL = 2


def read(text: str, path: str | None, start: str | None) -> Draft:
    lark = lark_module()
    try:
        parsed = lark_module("lark.load_grammar").load_grammar(text, path or "<string>", [], False)[0]
        names = [str(name) for name, parameters, *_ in parsed.rule_defs if not parameters]
        if not names:
            raise GrammarError("the grammar has no rules")
        start = start or next((name for name in _STARTS if name in names), names[0])
        if start not in names:
            raise GrammarError(f"the start symbol {start} has no rules")
        patterns = {str(name): tree for name, (tree, _) in parsed.term_defs}
        indents = all(name in patterns and patterns[name] is None for name in INDENTS)
        newline = next((name for name in _NEWLINES if indents and patterns.get(name)), None)
        terminals, rules, ignored = parsed.compile([start], {newline})
    except (lark.LarkError, OSError, RecursionError, UnicodeError) as error:
        raise _reworded(error, text) from None
    types = (
        TokenType(
            str(each.name),
            each.pattern.value,
            each.pattern.type == "re",
            "".join(sorted(each.pattern.flags)),
            each.priority,
            each.name in ignored,
        )
        for each in terminals
    )
    lexer = LarkLexer(tuple(types), newline)
    lexer.cut("")  # a pattern that does not compile is the file's fault
    return _Layout(rules, lexer, start).draft


def _reworded(error: Exception, text: str) -> GrammarError:
    problem = str(error).strip().partition("\n")[0]
    if isinstance(error, OSError):
        problem = f"cannot import {error.filename or 'a grammar'}"
    if not (place := _PLACE.search(problem)):
        return GrammarError(problem)
    line = "".join(text.split("\n")[int(place[1]) - 1 :][:1])
    return at_line(int(place[1]), line, problem[: place.start()], int(place[2]))


class _Layout:
    """An alias, or `?name` with one child, decides a node's label by rule, and we label by symbol."""

    def __init__(self, rules: list[Any], lexer: LarkLexer, start: str) -> None:
        self.draft, self.names = Draft(), lexer.names
        self.draft.lexer, self.draft.weighted = lexer, True
        self.uses: Counter[str] = Counter()
        self.rules: dict[str, list[Any]] = {}
        for rule in rules:
            self.rules.setdefault(str(rule.origin.name), []).append(rule)
        self.sizes = self._inlined_sizes()
        self.codes: dict[tuple[str, int | None], int] = {}
        self.waiting: list[tuple[str, int | None]] = []
        self.draft.start = root = self._labelled(start)
        if self._is_plain(start):
            self.codes[start, None] = root
        self._add_rules(start, None, root, is_labelled=True)
        for name, size in self.waiting:
            self._add_rules(name, size, self.codes[name, size], self._is_plain(name))

    def _is_plain(self, name: str) -> bool:
        rules = self.rules.get(name, ())
        return name not in self.sizes and not any(rule.alias or rule.options.expand1 for rule in rules)

    def _label(self, name: str) -> str:
        return name.partition("{")[0]  # without a template's arguments

    def _labelled(self, label: str) -> int:
        self.uses[label] += 1
        return self.draft.symbols[label if self.uses[label] == 1 else Alias(f"{label}.{self.uses[label]}")]

    def _code(self, item: Any, size: int | None) -> int:
        """With a `size`, only the derivations that hand up so many children."""
        name = str(item.name)
        if item.is_term:
            return ~self.draft.terminals[self.names.get(name, name)]
        key = name, size if len(self.sizes.get(name, ())) > 1 else None
        if key not in self.codes:
            if self._is_plain(name):
                self.codes[key] = self._labelled(self._label(name))
            else:
                mark = "?" * (name not in self.sizes) if key[1] is None else f":{size}"
                self.codes[key] = self.draft.symbols[Hidden(name + mark)]
            self.waiting.append(key)
        return self.codes[key]

    def _add_rules(self, name: str, size: int | None, code: int, is_labelled: bool) -> None:
        parts = {self._label(name): code} if is_labelled else {}
        for rule in self.rules.get(name, ()):
            weight = 2.0 ** max(-100, min(rule.options.priority or 0, 100))
            for total, sizes in self._readings(rule, size):
                parent = code
                if rule.alias or not (name in self.sizes or (rule.options.expand1 and total == 1)):
                    label = str(rule.alias or self._label(name))
                    if label not in parts:
                        parts[label] = self._labelled(label)
                        self.draft.add(code, [parts[label]], 1.0)
                    parent = parts[label]
                self.draft.add(parent, list(map(self._code, rule.expansion, sizes)), weight)

    def _readings(self, rule: Any, size: int | None) -> Iterator[tuple[int, tuple[int | None, ...]]]:
        """The rule's number of children and each item's, which are told apart only if they matter."""
        totals = self._totals(rule, self.sizes)
        matters = totals != {size} if size is not None else rule.options.expand1 and 1 in totals != {1}
        if not matters or (size is None and rule.alias):
            yield max(totals, default=0), (None,) * len(rule.expansion)
            return
        for sizes in product(*(sorted(self._item_sizes(rule, item, self.sizes)) for item in rule.expansion)):
            total = min(sum(sizes) + sum(rule.options.empty_indices), _SEVERAL)
            if size in (None, total):
                yield total, sizes

    def _inlined_sizes(self) -> dict[str, set[int]]:
        """How many children each `_name` can hand to its parent, as Lark counts them."""
        sizes: dict[str, set[int]] = {name: set() for name in self.rules if name.startswith("_")}
        while True:
            grown = {name: set().union(*(self._totals(r, sizes) for r in self.rules[name])) for name in sizes}
            if grown == sizes:
                return sizes
            sizes = grown

    def _totals(self, rule: Any, sizes: dict[str, set[int]]) -> set[int]:
        totals = {min(sum(rule.options.empty_indices), _SEVERAL)}  # Lark puts None for an absent [item]
        for item in rule.expansion:
            totals = {min(a + b, _SEVERAL) for a in totals for b in self._item_sizes(rule, item, sizes)}
        return totals

    @staticmethod
    def _item_sizes(rule: Any, item: Any, sizes: dict[str, set[int]]) -> set[int]:
        if item.is_term:
            return {int(rule.options.keep_all_tokens or not item.filter_out)}
        return sizes.get(item.name, {1})
