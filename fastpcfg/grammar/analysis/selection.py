"""Finding the rules that a caller names."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.arrays import Flags, Floats
from fastpcfg.errors import GrammarError
from fastpcfg.grammar import formats
from fastpcfg.grammar.rules import Rule, Terminal
from fastpcfg.grammar.table import RuleTable

# A rule, its place in `grammar.rules`, or text such as "S -> S S | 'a'". Weights are ignored.
RuleName = Rule | int | str
# One, several, or a boolean for each of the grammar's rules.
RuleNames = RuleName | Iterable[RuleName] | Flags
# One number for all rules, one for each, or a dict for some.
RuleValues = ArrayLike | Mapping[Any, float]


def selected(grammar: RuleTable, names: RuleNames) -> Flags:
    """For each rule, whether it is named."""
    given: Any = names.rules if isinstance(names, RuleTable) else names
    given = [given] if isinstance(given, Rule | str) or not isinstance(given, Iterable) else list(given)
    if given and all(isinstance(each, bool | np.bool_) for each in given):
        if len(given) != len(grammar.lhs):
            raise GrammarError(f"there are {len(grammar.lhs):,} rules but {len(given):,} booleans")
        return np.array(given)
    chosen = np.zeros(len(grammar.lhs), bool)
    chosen[[number for name in given for number in _numbers(grammar, name)]] = True
    return chosen


def value_of_each(grammar: RuleTable, values: RuleValues, noun: str) -> Floats:
    """A number from 0 up for each rule. A dict gives 0 to those that it leaves out."""
    size = len(grammar.lhs)
    try:
        found = np.array(list(values.values()) if isinstance(values, Mapping) else values, float)
    except (TypeError, ValueError, OverflowError):
        raise GrammarError(f"{noun} must be a number, one for each rule, or a dict of rules") from None
    for bad in found[~np.isfinite(found) | (found < 0)]:
        raise GrammarError(f"{noun} must be finite and at least 0, not {bad}")
    if isinstance(values, Mapping) and found.ndim == 1:
        result = np.zeros(size)
        for name, value in zip(values, found):
            result[_numbers(grammar, name)] = value
        return result
    if found.shape not in ((), (size,)):
        raise GrammarError(f"there are {size:,} rules, but {noun} has the shape {found.shape}")
    return np.broadcast_to(found, size).copy()


def _numbers(grammar: RuleTable, name: Any) -> list[int]:
    if isinstance(name, Integral):
        if not 0 <= int(name) < len(grammar.lhs):
            raise GrammarError(f"the grammar has {len(grammar.lhs):,} rules, and no rule {name}")
        return [int(name)]
    if isinstance(name, str):
        written = RuleTable.from_draft(formats.text.read(name), weighted=True)
        return [_number(grammar, rule) for rule in written.rules]
    if not (isinstance(name, tuple) and len(name) in (2, 3) and isinstance(name[1], tuple | list)):
        raise GrammarError(f"a rule is named by a Rule, its place or its text, and not by {name!r}")
    return [_number(grammar, Rule(*name))]


def _number(grammar: RuleTable, rule: Rule) -> int:
    symbols, terminals = grammar.symbol_ids, grammar.terminal_ids
    try:
        rhs = [~terminals[item.word] if isinstance(item, Terminal) else symbols[item] for item in rule.rhs]
        return grammar.rule_ids[symbols[rule.lhs], *rhs]
    except KeyError:
        raise GrammarError(f"the grammar has no rule {rule}") from None
