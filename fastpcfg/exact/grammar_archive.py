"""A grammar as a part of a model file."""

from collections.abc import Hashable

import numpy as np

from fastpcfg.arrays import ints
from fastpcfg.grammar.characters import CharacterClass
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.grammar.lark_lexer import LarkLexer, TokenType
from fastpcfg.grammar.lexers import CHARACTERS, Lexer
from fastpcfg.grammar.rules import SYMBOL_KINDS
from fastpcfg.parsing.archive import Archive, require


def grammar_to_archive(grammar: Grammar) -> Archive:
    archive = Archive(
        {"start": grammar.start_id, "weighted": grammar.weighted},
        {"lhs": grammar.lhs, "offsets": grammar.offsets, "rhs": grammar.rhs, "weights": grammar.weights},
    )
    archive.put_symbols("symbols", grammar.symbols)
    archive.put_symbols(
        "terminals", (None if isinstance(t, CharacterClass) else t for t in grammar.terminals)
    )
    if grammar.lexer or not grammar.shows_its_rules:
        archive.put("notation", _notation(grammar))
    return archive


def _notation(grammar: Grammar) -> Archive:
    """What plain names cannot say: the classes' ranges, the kinds of symbols, and the lexer."""
    archive = Archive({"characters": grammar.reads_characters})
    classes = {
        number: each for number, each in enumerate(grammar.terminals) if isinstance(each, CharacterClass)
    }
    ranges = [(number, *pair) for number, each in classes.items() for pair in each.ranges]
    archive.arrays["ranges"] = ints(ranges).reshape(-1, 3)
    for name, kind in SYMBOL_KINDS.items():
        archive.arrays[name] = ints([s for s, symbol in enumerate(grammar.symbols) if type(symbol) is kind])
    if isinstance(grammar.lexer, LarkLexer):
        archive.meta.update(tokens=list(grammar.lexer.types), newline=grammar.lexer.newline or "")
    return archive


def grammar_from_archive(archive: Archive) -> Grammar:
    symbols, terminals, lexer = list(archive.symbols("symbols")), list(archive.symbols("terminals")), None
    if "notation" in archive.meta:
        lexer = _restore_notation(archive.part("notation"), symbols, terminals)
    return Grammar.from_arrays(
        symbols,
        terminals,
        archive.value("start", int),
        archive.array("lhs", np.int32),
        archive.array("offsets", np.int32),
        archive.array("rhs", np.int32),
        archive.array("weights", np.float64),
        archive.value("weighted", bool),
        lexer,
    )


def _restore_notation(archive: Archive, symbols: list[Hashable], terminals: list[Hashable]) -> Lexer | None:
    classes: dict[int, list[tuple[int, int]]] = {}
    for number, first, last in archive.array("ranges", np.int32, None, 3).tolist():
        require(0 <= number < len(terminals), "a class is out of range")
        classes.setdefault(number, []).append((first, last))
    for number, ranges in classes.items():
        terminals[number] = CharacterClass(tuple(ranges))
    for name, kind in SYMBOL_KINDS.items():
        for number in archive.indices(name, len(symbols)).tolist():
            symbols[number] = kind(symbols[number])
    if "tokens" in archive.meta:
        types = map(TokenType.checked, archive.value("tokens", list))
        return LarkLexer(tuple(types), archive.value("newline", str) or None)
    return CHARACTERS if archive.value("characters", bool) else None
