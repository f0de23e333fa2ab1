"""NLTK's grammar text, extended so that it holds any grammar. docs/grammars.md gives the syntax."""

import re
import warnings
from collections.abc import Hashable

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.characters import CharacterClass
from fastpcfg.grammar.formats.lines import NUMBER, read_weight, right_sides
from fastpcfg.grammar.formats.pcfg_syntax import (
    ARROWS,
    FOREIGN,
    TOKEN,
    WHOLE_NAME,
    code_of,
    is_weight,
    lists_symbols,
    literal,
    logical_lines,
    split_at_arrow,
    uncommented,
)
from fastpcfg.grammar.lark_lexer import LarkLexer
from fastpcfg.grammar.rules import SYMBOL_KINDS, Draft
from fastpcfg.grammar.table import RuleTable


def read_plain(text: str) -> Draft | None:
    """The quick reader for rules without operators or classes. None if the text has more, or a mistake."""
    try:
        return _read_plain(text)
    except GrammarError:
        return None


def _read_plain(text: str) -> Draft | None:
    draft = Draft()
    codes: dict[str, int] = {}
    lhs = None

    def code(token: str) -> int:
        if token not in codes:
            codes[token] = code_of(token, draft)
        return codes[token]

    for _, line in logical_lines(text):
        tokens = uncommented(TOKEN.findall(line, line[0] == "%"))
        if line[0] == "%":
            if tokens == ["weighted"]:
                draft.weighted = True
            elif len(tokens) == 2 and tokens[0] == "start" and code(tokens[1]) >= 0:
                draft.start = code(tokens[1])
            else:
                return None
            continue
        if line[0] == "|" and lhs is not None:
            del tokens[0]
        elif len(tokens) > 1 and tokens[1] in ARROWS:
            lhs, tokens = code(tokens[0]), tokens[2:]
        else:
            left, at = split_at_arrow(line)
            lhs, tokens = code(left), uncommented(TOKEN.findall(line, at))
        if lhs < 0:
            return None
        rhs: list[int] = []
        weight = None
        tokens.append("|")
        for token in tokens:
            if token in codes:
                rhs.append(codes[token])
            elif token == "|":
                draft.add(lhs, rhs, weight)
                rhs, weight = [], None
            elif token[0] == "[" and token[-1] == "]":
                weight = read_weight(token[1:-1])
            else:
                rhs.append(code(token))
    defined = set(draft.lhs)
    undefined = [
        token for token, code in codes.items() if code >= 0 and code not in defined and token[0] != "{"
    ]
    if 0 < len(draft.weights) < len(draft.lhs) or any(
        not name.isprintable() or FOREIGN.search(name) for name in undefined
    ):
        return None
    if "+" in undefined and re.search(r"""['"\]]\+(?![^\s|\[])""", text):
        warnings.warn(
            "+ is read as a symbol without rules, since the grammar has no other operator and no class; "
            "to repeat a word, write ('word')+",
            stacklevel=2,
        )
    return draft


def write(grammar: RuleTable, strict: bool = True) -> str:
    """If not `strict`, a label that could not be read back is shown anyway."""
    defined = set(grammar.lhs.tolist())
    names = [_spell_symbol(name, i in defined, grammar, strict) for i, name in enumerate(grammar.symbols)]
    words = [_spell_terminal(word, grammar, strict) for word in grammar.terminals]
    lines = ["%characters\n"] * grammar.reads_characters
    if not len(grammar.lhs):
        if strict:
            raise GrammarError("a grammar without rules cannot be saved")
    elif grammar.lhs[0] != grammar.start_id:
        lines.append(f"%start {names[grammar.start_id]}\n")
    has_weights = grammar.has_weights
    if grammar.weighted and has_weights:
        lines.append("%weighted\n")
    if grammar.labels is not grammar.symbols:
        for directive, kind in SYMBOL_KINDS.items():
            marked = [name for name, symbol in zip(names, grammar.symbols) if type(symbol) is kind]
            lines += [f"%{directive} {' '.join(marked[at : at + 8])}\n" for at in range(0, len(marked), 8)]
    if isinstance(grammar.lexer, LarkLexer):
        lines += [f"%token {{{tuple(each)!r}}}\n" for each in grammar.lexer.types]
        lines += [f"%indent {grammar.lexer.newline}\n"] * bool(grammar.lexer.newline)
    sides = right_sides(grammar.offsets, grammar.rhs, names, words)
    for lhs, rhs, weight in zip(grammar.lhs.tolist(), sides, grammar.weights.tolist()):
        items = [names[lhs], "->", *rhs, f"[{weight!r}]"] if has_weights else [names[lhs], "->", *rhs]
        lines.append(" ".join(items) + "\n")
    return "".join(lines)


def _spell_symbol(name: Hashable, has_rules: bool, grammar: RuleTable, strict: bool) -> str:
    if (
        isinstance(name, str)
        and name.isprintable()
        and WHOLE_NAME.fullmatch(name)
        and name[0] != "%"
        and name[-1] != "\\"
        and name not in (*ARROWS, "-->")
        and (has_rules or not (grammar.reads_characters or FOREIGN.search(name) or NUMBER.fullmatch(name)))
    ):
        return name
    return "{" + _spell_literal(name, strict) + "}"


def _spell_terminal(word: Hashable, grammar: RuleTable, strict: bool) -> str:
    if isinstance(word, CharacterClass):
        spelled = repr(word)
        if is_weight(spelled) or lists_symbols(spelled, grammar.symbol_ids):
            return f"[{''.join(f'{_escaped(first)}-{_escaped(last)}' for first, last in word.ranges)}]"
        return spelled
    if isinstance(word, str) and word.isprintable() and (len(word) == 1 or not grammar.reads_characters):
        for quote in "'\"":
            if quote not in word:
                return quote + word + quote
    return "{{" + _spell_literal(word, strict) + "}}"


def _escaped(code: int) -> str:
    return f"\\x{code:02x}" if code < 256 else f"\\U{code:08x}"


def _spell_literal(label: Hashable, strict: bool) -> str:
    source = str.__repr__(label) if isinstance(label, str) else repr(label)
    try:
        if not strict or literal(source) == label:
            return source
    except GrammarError:
        pass
    raise GrammarError(f"the label {source} cannot be saved: it is not a string, a number or a tuple of them")
