"""What kind of distribution a grammar defines, and what in it is amiss."""

import json
import math
import sys
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from fastpcfg.arrays import owners
from fastpcfg.grammar.analysis.partition import (
    FAINTEST,
    edges,
    finishing_rules,
    first_to_diverge,
    reached_symbols,
    reweighted,
    useful_partition,
)
from fastpcfg.grammar.analysis.spectrum import spectral_radius
from fastpcfg.grammar.equations import least_solution
from fastpcfg.grammar.table import ROUNDING, RuleTable
from fastpcfg.kernels.graphs import components, productive_rules

_SHOWN = 10


@dataclass(frozen=True)
class Inspection:
    """docs/analysis.md defines each field. `str` gives a report."""

    rules: int
    symbols: int
    terminals: int
    start: Hashable
    proper: bool
    improper: dict[Hashable, float]
    tight: bool
    partition: float
    diverges_at: Hashable | None
    spectral_radius: float | None
    expected_length: float | None
    entropy_bits: float | None
    undefined: list[Hashable]
    unproductive: list[Hashable]
    unreachable: list[Hashable]
    nullable: list[Hashable]
    cycles: list[list[Hashable]]

    def to_json(self) -> str:
        """JSON has no infinity, so that is null, and its keys are strings."""
        fields = {name: None if value == math.inf else value for name, value in vars(self).items()}
        fields["improper"] = {
            str(symbol): min(total, sys.float_info.max) for symbol, total in self.improper.items()
        }
        return json.dumps(fields, default=str)

    def __str__(self) -> str:
        sums = [f"{symbol} sums to {total:.10g}" for symbol, total in self.improper.items()]
        total = f"diverges at {self.diverges_at}" if self.partition == math.inf else _number(self.partition)
        lines = {
            "rules": f"{self.rules:,}",
            "symbols": f"{self.symbols:,}",
            "terminals": f"{self.terminals:,}",
            "start": str(self.start),
            "proper": "yes" if self.proper else f"no: {_some(sums)}",
            "tight": "yes" if self.tight else "no",
            "mass on finite trees" if self.proper else "partition function": total,
            "spectral radius": _number(self.spectral_radius),
            "expected length": _number(self.expected_length, " words"),
            "entropy": _number(self.entropy_bits, " bits"),
            "undefined": _some(self.undefined),
            "unproductive": _some(self.unproductive),
            "unreachable": _some(self.unreachable),
            "nullable": _some(self.nullable),
            "cycles": _some(f"{{{_some(cycle)}}}" for cycle in self.cycles),
        }
        return "\n".join(f"{name:<22}{value}" for name, value in lines.items() if value)


def _number(value: float | None, unit: str = "") -> str:
    return "" if value is None else "infinite" if value == math.inf else f"{value:.8g}{unit}"


def _some(items: Iterable[object]) -> str:
    names = list(map(str, items))
    rest = f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + rest or "none"


def inspect(grammar: RuleTable) -> Inspection:
    def names(mask: np.ndarray) -> list[Hashable]:
        return [grammar.symbols[symbol] for symbol in np.flatnonzero(mask).tolist()]

    sums, positive = grammar.totals(), grammar.weights > 0
    defined = _left_sides(grammar, slice(None))
    improper = defined & (abs(sums - 1) >= ROUNDING)
    proper = not improper.any()
    productive = _left_sides(grammar, finishing_rules(grammar))
    reached = reached_symbols(grammar, positive)
    mentioned = defined.copy()
    mentioned[grammar.rhs[grammar.rhs >= 0]] = mentioned[grammar.start_id] = True
    nullable = _nullable(grammar)

    mass, diverges_at, length, entropy = 0.0, None, None, None
    if productive[grammar.start_id]:
        useful, totals = useful_partition(grammar)
        mass = float(totals[grammar.start_id])
        if mass == math.inf:
            diverges_at = grammar.symbols[first_to_diverge(useful, totals)]
        elif totals[useful.lhs].min() >= FAINTEST:
            length, entropy = _expectations(reweighted(useful, totals))
    return Inspection(
        rules=len(grammar.lhs),
        symbols=int(mentioned.sum()),
        terminals=len(np.unique(grammar.rhs[grammar.rhs < 0])),
        start=grammar.start,
        proper=proper,
        improper=dict(zip(names(improper), sums[improper].tolist())),
        tight=proper and abs(mass - 1) < ROUNDING,
        partition=mass,
        diverges_at=diverges_at,
        spectral_radius=_branching(grammar, positive & reached[grammar.lhs]) if proper else None,
        expected_length=length,
        entropy_bits=entropy,
        undefined=names(mentioned & ~defined),
        unproductive=names(defined & ~productive),
        unreachable=names(mentioned & ~reached),
        nullable=names(nullable),
        cycles=_cycles(grammar, nullable),
    )


def _left_sides(grammar: RuleTable, chosen: np.ndarray | slice) -> np.ndarray:
    return np.bincount(grammar.lhs[chosen], minlength=len(grammar.symbols)) > 0


def _word_counts(grammar: RuleTable) -> np.ndarray:
    return np.bincount(owners(grammar.offsets)[grammar.rhs < 0], minlength=len(grammar.lhs))


def _nullable(grammar: RuleTable) -> np.ndarray:
    silent = (grammar.weights > 0) & (_word_counts(grammar) == 0)
    arrays = grammar.lhs, grammar.offsets, grammar.rhs
    return _left_sides(grammar, productive_rules(len(grammar.symbols), *arrays, silent))


def _cycles(grammar: RuleTable, nullable: np.ndarray) -> list[list[Hashable]]:
    """The groups of symbols that derive each other, or themselves, with no word beside."""
    parents, children, rule = edges(grammar, (grammar.weights > 0) & (_word_counts(grammar) == 0))
    solid = ~nullable[children]
    alone = np.bincount(rule, solid, len(grammar.lhs))[rule] == solid
    parents, children = parents[alone], children[alone]
    component = components(len(nullable), parents, children)
    groups: dict[int, list[Hashable]] = {}
    for symbol in np.unique(parents[component[parents] == component[children]]).tolist():
        groups.setdefault(component[symbol], []).append(grammar.symbols[symbol])
    return list(groups.values())


def _branching(grammar: RuleTable, chosen: np.ndarray) -> float:
    """The spectral radius of the matrix that holds how many B an A has as children, on average."""
    parents, children, rule = edges(grammar, chosen)
    return spectral_radius(len(grammar.symbols), parents, children, grammar.weights[rule])


def _expectations(pcfg: RuleTable) -> tuple[float, float]:
    """The expected number of words and the entropy, for a tight and trimmed PCFG."""
    n_symbols, p = len(pcfg.symbols), pcfg.weights
    parents, children, rule = edges(pcfg, p > 0)
    # E[A] = what A's own rule adds + the sum over children of p * E[child]: unary rules and empty ones.
    lhs = np.concatenate((parents, np.arange(n_symbols)))
    offsets = np.minimum(np.arange(len(lhs) + 1), len(parents))

    def expected(per_rule: np.ndarray) -> float:
        weights = np.concatenate((p[rule], np.bincount(pcfg.lhs, p * per_rule, n_symbols)))
        return float(least_solution(n_symbols, lhs, offsets, children, weights)[pcfg.start_id])

    is_word = pcfg.rhs < 0
    class_bits = np.bincount(
        owners(pcfg.offsets)[is_word], np.log2(pcfg.terminal_sizes)[~pcfg.rhs[is_word]], len(p)
    )
    results = (
        expected(_word_counts(pcfg)),
        expected(class_bits - np.log2(p, where=p > 0, out=np.zeros(len(p)))),
    )
    # In a critical grammar, rounding leaves a huge number where infinity belongs.
    if 1e8 < max(results) < math.inf and _branching(pcfg, p > 0) > 1 - ROUNDING:
        return (math.inf if results[0] > 1e8 else results[0]), (math.inf if results[1] > 1e8 else results[1])
    return results
