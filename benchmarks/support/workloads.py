"""Grammars and sentences that need no outside data, and the splits of the treebanks."""

import gzip
from functools import cache
from itertools import cycle, islice, product

import numpy as np

from fastpcfg import Grammar
from fastpcfg.grammar.hmm import HMM
from fastpcfg.trees.cleaning import read_treebank

TEN_RULES = """
S -> NP VP [1.0]
VP -> V NP [0.6] | VP PP [0.4]
NP -> NP PP [0.2] | 'cooks' [0.4] | 'rice' [0.3] | 'pans' [0.1]
PP -> 'in' NP [1.0]
V -> 'fry' [0.5] | 'eat' [0.5]
"""
FIVE_WORDS = ["cooks", "fry", "rice", "in", "pans"]
CLAUSES = (
    "the committee approved a new budget for the city on Monday , but several members said that it would "
    "not cover the cost of repairing the old bridge , which has been closed since a storm damaged it last "
    "winter , and"
)


def prose(words):
    """An English sentence that runs on for as many tokens as asked."""
    return list(islice(cycle(CLAUSES.split()), words))


def ten_rules():
    return Grammar.from_string(TEN_RULES)


def ambiguous_grammar():
    """Every binary tree over the words is a parse."""
    return Grammar.from_string("S -> S S [0.4] | 'a' [0.6]")


def dense_grammar(n_symbols=20, n_words=100):
    """Every possible rule in Chomsky normal form."""
    rng, symbols = np.random.default_rng(0), [f"N{i}" for i in range(n_symbols)]
    sides = [*map(" ".join, product(symbols, symbols)), *(f"'w{i}'" for i in range(n_words))]
    shares = np.repeat([0.4 / n_symbols**2, 0.6 / n_words], [n_symbols**2, n_words])
    lines = (
        f"{symbol} -> {side} [{weight}]"
        for symbol in symbols
        for side, weight in zip(sides, rng.dirichlet(1_000 * shares))
    )
    return Grammar.from_string("\n".join(lines))


def random_hmm(n_states=50, n_words=1_000):
    rng = np.random.default_rng(0)
    shapes = [(n_states, None), (n_states, n_states), (n_words, n_states)]
    return HMM(*(rng.dirichlet(np.ones(size), rows) for size, rows in shapes))


def regular_grammar(n_states=20, n_words=20):
    """Right-linear: any state follows any other, with any word."""
    rng, states = np.random.default_rng(0), [f"Q{i}" for i in range(n_states)]
    sides = [f"'w{word}' {state}" for word in range(n_words) for state in [*states, ""]]
    lines = (
        f"{state} -> {side} [{weight}]"
        for state in states
        for side, weight in zip(sides, rng.dirichlet(np.full(len(sides), 5)))
    )
    return Grammar.from_string("\n".join(lines))


@cache
def random_grammar(n_rules):
    """One well-connected group of symbols with a spectral radius near 1, which is the hard case."""
    n_symbols, n_words = n_rules // 25, n_rules // 10
    rng, lexical = np.random.default_rng(0), n_rules // 3
    lengths = rng.choice([1, 2, 3, 4], n_rules, p=[0.02, 0.6, 0.28, 0.1])
    lengths[:lexical] = 1
    rhs, weights = rng.integers(0, n_symbols, lengths.sum()), rng.random(n_rules)
    rhs[:lexical] = ~rng.integers(0, n_words, lexical)
    weights[:lexical] *= 3.2
    names = [f"N{i}" for i in range(n_symbols)], [f"w{i}" for i in range(n_words)]
    arrays = rng.integers(0, n_symbols, n_rules), np.append(0, lengths.cumsum()), rhs, weights
    return Grammar.from_arrays(*names, 0, *arrays).normalized()


def read_ewt(path):
    """Each sentence's words as rows, without multiword tokens and empty nodes."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        blocks = file.read().strip().split("\n\n")
    rows = ([line.split("\t") for line in block.split("\n")] for block in blocks)
    return [[row for row in sentence if row[0].isdigit()] for sentence in rows]


def training_and_held_out(folder):
    if folder.name == "icepahc":
        texts = sorted(folder.glob("*.psd"))
        return read_treebank(texts[:-1]), read_treebank(texts[-1:])
    names = ("train.mrg", "test.mrg") if folder.name == "masc" else ("train", "dev")
    return [read_treebank([folder / name]) for name in names]
