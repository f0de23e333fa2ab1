"""NLTK's grammar text, extended so that it holds any grammar. docs/grammars.md gives the syntax."""

import re
from collections.abc import Hashable, Iterator

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.lines import NUMBER, at_line, read_weight, right_sides
from fastpcfg.grammar.rules import Draft
from fastpcfg.grammar.table import RuleTable

ARROWS = ("->", "→")
_LITERAL = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^{}'"])++"""
# A bar parts alternatives, except in the names that NLTK's binarization makes, such as NP|<A-B>.
_NAME = r"""[^\s'"|\[\]#{<][^\s'"|\[\]#]*+(?:\|<[^\s'"|\[\]#]*+)*+|<[^\s'"|\[\]#]*+"""
# The last choice takes the rest of a line that cannot be read, so that no text is scanned twice.
_TOKEN = re.compile(
    rf"""{_NAME}|'[^']*+'|"[^"]*+"|\||\[[^\[\]]*+\]|\{{\{{{_LITERAL}\}}\}}|\{{{_LITERAL}\}}|\S.*"""
)
_WHOLE_NAME = re.compile(_NAME)
# Without rules of its own, such a name is far more likely another notation than a nonterminal.
_FOREIGN = re.compile(r"[()*?;‘’“”]|.[,+]$|^[-+=:]?\d*[.,]\d|^\d+%$|^(?:->|→|\\)$")


def read(text: str) -> Draft:
    draft = Draft()
    codes: dict[str, int] = {}
    first_lines: dict[str, int] = {}
    lhs, bare = None, 0

    def code_of(token: str) -> int:
        if token not in codes:
            codes[token], first_lines[token] = _code(token, draft), number
        return codes[token]

    for number, line in _logical_lines(text):
        try:
            if line[0] == "%":
                name, *arguments = _uncommented(_TOKEN.findall(line, 1)) or [""]
                if name == "start" and len(arguments) == 1 and code_of(arguments[0]) >= 0:
                    draft.start = code_of(arguments[0])
                elif name == "weighted" and not arguments:
                    draft.weighted = True
                else:
                    raise GrammarError("the directives are %start SYMBOL and %weighted")
                continue
            if line[0] == "|" and lhs is not None:
                tokens = _uncommented(_TOKEN.findall(line, 1))
            else:
                left, tokens = _split_at_arrow(line)
                lhs = code_of(left)
                if lhs < 0:
                    raise GrammarError("a left side is a nonterminal, which has no quotes")
            rhs: list[int] = []
            weight = None
            tokens.append("|")
            for token in tokens:
                if token in codes:
                    rhs.append(codes[token])
                elif token == "|":
                    draft.add(lhs, rhs, weight)
                    if weight is None:
                        bare = bare or number
                    rhs, weight = [], None
                elif token[0] == "[" and token[-1] == "]":
                    weight = read_weight(token[1:-1])
                else:
                    rhs.append(code_of(token))
        except GrammarError as error:
            raise at_line(number, line, error) from None
    if bare and draft.weights:
        raise _at(text, bare, "an alternative has no [probability], though others have one")
    defined = set(draft.lhs)
    for token, code in codes.items():
        if code < 0 or code in defined or token[0] == "{":
            continue
        if not token.isprintable():
            raise _at(text, first_lines[token], f"{token!r} has an invisible character, and no rules")
        if _FOREIGN.search(token):
            problem = f"{token} has no rules; a word needs 'straight quotes' and a probability [brackets]"
            raise _at(text, first_lines[token], problem)
    return draft


def _at(text: str, number: int, problem: str) -> GrammarError:
    return at_line(number, dict(_logical_lines(text))[number], problem)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, joined where they end in a backslash."""
    pieces: list[str] = []
    for number, line in enumerate(map(str.strip, f"{text}\n".split("\n")), 1):
        if line.startswith("#"):
            continue
        if line.endswith("\\") and not _TOKEN.findall(line)[-1].startswith("#"):
            pieces.append(line[:-1].rstrip())
        elif pieces:
            if joined := " ".join([*pieces, line]).strip():
                yield number - len(pieces), joined
            pieces = []
        elif line:
            yield number, line


def _uncommented(tokens: list[str]) -> list[str]:
    return tokens[:-1] if tokens and tokens[-1][0] == "#" else tokens


def _split_at_arrow(line: str) -> tuple[str, list[str]]:
    tokens = _uncommented(_TOKEN.findall(line))
    if len(tokens) > 1 and tokens[1] in ARROWS:
        return tokens[0], tokens[2:]
    # The arrow's characters may be part of a name, so one that touches its neighbours comes second.
    for left in tokens[:1] + [tokens[0].partition(arrow)[0] for arrow in ARROWS] if tokens else []:
        rest = line[len(left) :].lstrip()
        for arrow in ARROWS:
            if left and rest.startswith(arrow):
                return left, _uncommented(_TOKEN.findall(rest, len(arrow)))
    raise GrammarError("expected a rule such as S -> NP 'word' [0.5], or a comment that starts with #")


def _code(token: str, draft: Draft) -> int:
    if token[0] in "'\"":
        if len(token) < 2 or token[-1] != token[0]:
            raise GrammarError(f"the quote {token[0]} is not closed")
        return ~draft.terminals[token[1:-1]]
    if token.startswith("{{") and token.endswith("}}"):
        return ~draft.terminals[_literal(token[2:-2])]
    if token[0] == "{" and token[-1] == "}":
        return draft.symbols[_literal(token[1:-1])]
    if token[0] in "|[]{":
        raise GrammarError(f"unexpected {token[0]}")
    return draft.symbols[token]


def _literal(source: str) -> Hashable:
    from ast import literal_eval

    try:
        value = literal_eval(source)
        hash(value)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        raise GrammarError("braces must hold a Python string, number or tuple, as in {'my name'}") from None
    return value


def write(grammar: RuleTable, strict: bool = True) -> str:
    """If not `strict`, a label that could not be read back is shown anyway."""
    defined = set(grammar.lhs.tolist())
    names = [_spell_symbol(name, i in defined, strict) for i, name in enumerate(grammar.symbols)]
    words = [_spell_terminal(word, strict) for word in grammar.terminals]
    lines = []
    if not len(grammar.lhs):
        if strict:
            raise GrammarError("a grammar without rules cannot be saved")
    elif grammar.lhs[0] != grammar.start_id:
        lines.append(f"%start {names[grammar.start_id]}\n")
    has_weights = not grammar.weighted or (grammar.weights != 1).any()
    if grammar.weighted and has_weights:
        lines.append("%weighted\n")
    sides = right_sides(grammar.offsets, grammar.rhs, names, words)
    for lhs, rhs, weight in zip(grammar.lhs.tolist(), sides, grammar.weights.tolist()):
        items = [names[lhs], "->", *rhs, f"[{weight!r}]"] if has_weights else [names[lhs], "->", *rhs]
        lines.append(" ".join(items) + "\n")
    return "".join(lines)


def _spell_symbol(name: Hashable, has_rules: bool, strict: bool) -> str:
    if (
        isinstance(name, str)
        and name.isprintable()
        and _WHOLE_NAME.fullmatch(name)
        and name[0] != "%"
        and name[-1] != "\\"
        and name not in (*ARROWS, "-->")
        and (has_rules or not (_FOREIGN.search(name) or NUMBER.fullmatch(name)))
    ):
        return name
    return "{" + _spell_literal(name, strict) + "}"


def _spell_terminal(word: Hashable, strict: bool) -> str:
    if isinstance(word, str) and word.isprintable():
        for quote in "'\"":
            if quote not in word:
                return quote + word + quote
    return "{{" + _spell_literal(word, strict) + "}}"


def _spell_literal(label: Hashable, strict: bool) -> str:
    source = str.__repr__(label) if isinstance(label, str) else repr(label)
    try:
        if not strict or _literal(source) == label:
            return source
    except GrammarError:
        pass
    raise GrammarError(f"the label {source} cannot be saved: it is not a string, a number or a tuple of them")
