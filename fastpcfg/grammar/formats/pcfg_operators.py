"""The reader for all of the pcfg format, with its operators and classes. It says where a mistake is."""

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.expressions import CLASS, REPEATS, RuleBuilder, read_class
from fastpcfg.grammar.formats.lines import at_line, read_weight
from fastpcfg.grammar.formats.pcfg_syntax import (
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
from fastpcfg.grammar.lark_lexer import LarkLexer, TokenType
from fastpcfg.grammar.lexers import CHARACTERS
from fastpcfg.grammar.rules import SYMBOL_KINDS, Draft, Numbering

_PIECE = re.compile(rf"{CLASS}|{TOKEN.pattern}")
_OPERATOR = re.compile(r"[()*+?]")
_COUNT = re.compile(r"\{\d*+,?\d*+\}")
_LONGEST_NAME = 200  # that an operator may touch


class _Piece(NamedTuple):
    text: str
    at: int
    is_operator: bool = False


class _Line(NamedTuple):
    number: int
    text: str


def read(text: str) -> Draft:
    return _OperatorReader(text).draft()


class _OperatorReader:
    """A name that has rules is a name, whatever characters it holds."""

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, [_Line(*each) for each in logical_lines(text)]
        self.builder, self.defined = RuleBuilder(), set[str]()
        self.splits_words = False
        self.kinds: dict[int, type[str]] = {}
        self.types: list[TokenType] = []
        self.newline: str | None = None
        self.place = _Line(0, ""), 0  # of what is being read
        self.bare: tuple[_Line, int] | None = None  # of the first alternative without a weight
        self.has_weights = self.has_lhs = False
        for line in self.lines:
            with suppress(GrammarError):  # it is reported in its turn
                self.defined.add(split_at_arrow(line.text)[0])

    def draft(self) -> Draft:
        self.splits_words = any(map(self._needs_characters, self.lines))
        try:
            for line in self.lines:
                self.place = line, 0
                if line.text[0] == "%":
                    self._read_directive(line)
                else:
                    self._read_rule(line)
            if self.bare and self.has_weights:
                self.place = self.bare
                raise GrammarError("an alternative has no [probability], though others have one")
        except GrammarError as error:
            raise self._placed(error) from None
        draft = self.builder.finish()
        draft.symbols = Numbering(
            (self.kinds[code](name) if code in self.kinds else name, code)
            for name, code in draft.symbols.items()
        )
        if self.types:
            draft.lexer = LarkLexer(tuple(self.types), self.newline)
        elif self.splits_words:
            draft.lexer = CHARACTERS
        return draft

    def _needs_characters(self, line: _Line) -> bool:
        if line.text[0] == "%":
            return uncommented(TOKEN.findall(line.text, 1)) == ["characters"]
        return any(self._is_class(line, _Piece(each[0], each.start())) for each in _PIECE.finditer(line.text))

    @staticmethod
    def _is_class(line: _Line, piece: _Piece) -> bool:
        is_repeated = line.text.startswith(tuple(REPEATS), piece.at + len(piece.text))
        return bool(re.fullmatch(CLASS, piece.text)) and (is_repeated or not is_weight(piece.text))

    def _read_directive(self, line: _Line) -> None:
        draft = self.builder.draft
        name, *arguments = uncommented(TOKEN.findall(line.text, 1)) or [""]
        if name == "start" and len(arguments) == 1 and code_of(arguments[0], draft) >= 0:
            draft.start = self._symbol(arguments[0])
        elif name in ("weighted", "characters") and not arguments:
            draft.weighted |= name == "weighted"
        elif name in SYMBOL_KINDS and arguments:
            for each in arguments:
                if (each not in self.defined and each[0] != "{") or not isinstance(_label(each), str):
                    raise GrammarError(f"{each} is not a name that has rules")
                self.kinds[self._symbol(each)] = SYMBOL_KINDS[name]
        elif name == "token" and len(arguments) == 1:
            self.types.append(TokenType.checked(_label(arguments[0])))
        elif name == "indent" and len(arguments) == 1:
            self.newline = arguments[0]
        else:
            raise GrammarError(
                "the directives are %start SYMBOL and %weighted, %hidden SYMBOL... and %characters"
            )

    def _read_rule(self, line: _Line) -> None:
        at = 1
        if line.text[0] != "|" or not self.has_lhs:
            left, at = split_at_arrow(line.text)
            if code_of(left, self.builder.draft) < 0:
                raise GrammarError("a left side is a nonterminal, which has no quotes")
            self.builder.begin(_label(left))
            self.has_lhs = True
        opened: list[int] = []
        first = None  # where the alternative starts
        for piece in self._pieces(line, at):
            self.place = line, piece.at
            first = piece.at if first is None else first
            if piece.text == "|":
                if not opened:
                    self._note_weight(line, first)
                    first = None
                self.builder.bar()
            elif piece.is_operator:
                self._read_operator(line, piece, opened)
            else:
                self._read_item(line, piece)
        if opened:
            self.place = line, opened[-1]
            raise GrammarError("this ( is not closed; a word needs 'straight quotes'")
        self._note_weight(line, len(line.text) if first is None else first)
        self.builder.bar()

    def _note_weight(self, line: _Line, at: int) -> None:
        self.has_weights |= self.builder.is_weighed
        if not (self.builder.is_weighed or self.bare):
            self.bare = line, at

    def _read_operator(self, line: _Line, piece: _Piece, opened: list[int]) -> None:
        end = piece.at + 1
        if piece.text == "(":
            opened.append(piece.at)
            self.builder.open()
        elif piece.text == ")":
            alternatives, start = self.builder.close(), opened.pop()
            if alternatives == 1 and not line.text.startswith(tuple(REPEATS), end):
                # Textbooks write (Det) for an optional part, and (0.5) for a weight.
                self.place, group = (line, start), line.text[start:end][:60]
                raise GrammarError(
                    f"{group} has no | and nothing repeats it; an optional part is {group}?, "
                    "a word needs 'straight quotes' and a probability [brackets]"
                )
        elif line.text[piece.at - 1].isspace() or line.text[end : end + 1].isalnum():
            raise GrammarError(
                f"{piece.text} has no rules; a word needs 'straight quotes', "
                f"and an operator stands as in A{piece.text} B"
            )
        else:
            self.builder.repeat(*REPEATS[piece.text])

    def _read_item(self, line: _Line, piece: _Piece) -> None:
        builder, text = self.builder, piece.text
        if builder.is_weighed and self.splits_words:
            raise GrammarError(
                "a number in brackets is a weight, and comes last; a class of digits is like [0-1]"
            )
        if self.splits_words and _COUNT.fullmatch(text) and line.text[piece.at - 1] in "])'\"":
            raise GrammarError(f"only GBNF has counts such as {text}; here, write the item out, with ? or *")
        if self._is_class(line, piece):
            if "[" in re.sub(r"\\.", "", text[1:]):
                raise GrammarError(r"this [ is not closed before the next; in a class, write \[")
            if lists_symbols(text, self.defined):
                raise GrammarError(
                    f"square brackets hold a weight or characters; an optional part is ({text[1:-1]})?"
                )
            builder.item([~builder.draft.terminals[read_class(text)]])
        elif text[0] == "[" and text[-1] == "]":
            builder.weigh(read_weight(text[1:-1]))
        elif self.splits_words and text[0] in "'\"" and text[1:].endswith(text[0]):
            builder.characters(text[1:-1])
        else:
            builder.item([self._symbol(text)])

    def _symbol(self, token: str) -> int:
        code = code_of(token, self.builder.draft)
        if code >= 0 and token not in self.defined and token[0] != "{":
            if not token.isprintable():
                raise GrammarError(f"{token!r} has an invisible character, and no rules")
            if self.splits_words or FOREIGN.search(token):
                raise GrammarError(
                    f"{token} has no rules; a word needs 'straight quotes' and a probability [brackets]"
                )
        return code

    def _pieces(self, line: _Line, at: int) -> Iterator[_Piece]:
        for match in _PIECE.finditer(line.text, at):
            token = match[0]
            if token[0] == "#":
                break
            if token in self.defined or not (_OPERATOR.search(token) and WHOLE_NAME.fullmatch(token)):
                yield _Piece(token, match.start())
            else:
                yield from self._parted(token, match.start())

    def _parted(self, run: str, start: int) -> list[_Piece]:
        """Operators and names that have rules, the longest first. A run with anything else is one name."""
        pieces, at = [], 0
        while at < len(run):
            ends = [each.start() for each in _OPERATOR.finditer(run, at + 1, at + _LONGEST_NAME)]
            ends += [len(run)] * (len(run) - at <= _LONGEST_NAME)
            end = next((end for end in reversed(ends) if run[at:end] in self.defined), None)
            if (end is None and not _OPERATOR.match(run, at)) or (end and run[at - 1 : at] in REPEATS):
                return [_Piece(run, start)]
            pieces.append(_Piece(run[at : end or at + 1], start + at, end is None))
            at = end or at + 1
        return pieces

    def _placed(self, error: GrammarError) -> GrammarError:
        """Finds the place in the lines that backslashes joined."""
        line, at = self.place
        for number, written in enumerate(self.text.split("\n")[line.number - 1 :], line.number):
            part = written.strip()
            if part.startswith("#"):
                continue
            if not part.endswith("\\") or at < len(part[:-1].rstrip()):
                return at_line(number, written, error, len(written) - len(written.lstrip()) + at + 1)
            at -= len(part[:-1].rstrip()) + 1
        return at_line(line.number, line.text, error)


def _label(token: str) -> Hashable:
    return literal(token[1:-1]) if token[0] == "{" else token
