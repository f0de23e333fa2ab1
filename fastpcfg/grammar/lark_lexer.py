"""The terminals of a .lark file as plain values, and Lark's lexer over them."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from fastpcfg.errors import FastpcfgError, GrammarError
from fastpcfg.grammar.lark_tokens import TextCursor, TokenPatterns
from fastpcfg.grammar.lexers import Lexed, Lexer, line_and_column

INDENTS = "_INDENT", "_DEDENT"
_KEPT_LEXERS = 1_000


class ParserState(Protocol):
    """What a lexer asks of `Parser.start`'s states."""

    def advance(self, token: Hashable) -> "ParserState": ...

    def expected(self) -> list[Hashable]: ...


class _UnreadableError(Exception):
    """Its argument is the offset at which no token starts."""


def lark_module(name: str = "lark") -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise GrammarError("Lark's grammars need Lark: pip install 'fastpcfg[lark]'") from None


class TokenType(NamedTuple):
    name: str
    pattern: str
    is_regex: bool
    flags: str
    priority: int
    is_ignored: bool

    @classmethod
    def checked(cls, values: object) -> "TokenType":
        """From what a file holds."""
        if not isinstance(values, list | tuple) or list(map(type, values)) != [
            str,
            str,
            bool,
            str,
            int,
            bool,
        ]:
            raise GrammarError(f"a token has these values: {', '.join(cls._fields)}")
        return cls(*values)


@dataclass(frozen=True)
class LarkLexer(Lexer):
    """Its tokens are `lark.Token`s. After each token of type `newline`, if any, it marks indentation."""

    types: tuple[TokenType, ...]
    newline: str | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return LarkLexer, (self.types, self.newline)

    @cached_property
    def names(self) -> dict[str, str]:
        """Each type's terminal: its text if that is fixed and names nothing else, or else its name."""
        uses = Counter([*INDENTS, *(text for each in self.types for text in {each.name, each.pattern})])
        return {
            each.name: each.name if each.is_regex or uses[each.pattern] > 1 else each.pattern
            for each in self.types
        }

    def terminals(self, tokens: Sequence[Any]) -> Iterable[Hashable]:
        names = self.names
        return [names.get(getattr(token, "type", token)) or self._terminal(token) for token in tokens]

    def _terminal(self, token: Any) -> Hashable:
        """Of a token whose type has no pattern, or of a text that nobody has given a type."""
        if hasattr(token, "type") or not isinstance(token, str) or token in self._fixed:
            return getattr(token, "type", token)
        try:
            found = next(self._tokens(token), None)
        except _UnreadableError:
            return token
        return self.names[found.type] if found == token else token

    @cached_property
    def _fixed(self) -> set[str]:
        return {*INDENTS, *self.names.values()}

    def cut(self, text: str, guide: ParserState | None = None) -> Lexed:
        """With a `guide`, each token is if possible one that can come next."""
        tokens: list[Any] = []
        try:
            # Lark's indenter needs the last line to be ended.
            ended = text + "\n" * bool(self.newline and not text.endswith("\n"))
            stream = self._tokens(ended, (lambda: guide.expected() if guide else ()) if guide else None)
            for token in self._indented(stream) if self.newline else stream:
                tokens.append(token)
                guide = guide and guide.advance(token)
        except _UnreadableError as error:
            (offset,) = error.args
            raise _at(text, offset, f"no token of the grammar starts with {ended[offset]!r}") from None
        except lark_module("lark.indenter").DedentError:
            raise _at(text, tokens[-1].end_pos, "the indentation matches no outer level") from None
        except AssertionError:  # all that the indenter says of it
            raise _at(text, tokens[-1].start_pos, f"{tokens[-1].value!r} closes nothing") from None
        offsets = [(token.start_pos, token.end_pos) for token in tokens]
        if self.newline:
            offsets = [(min(start, len(text)), min(end, len(text))) for start, end in offsets]
        return Lexed(tokens, offsets)

    def _tokens(self, text: str, expected: Callable[[], Iterable[Hashable]] | None = None) -> Iterator[Any]:
        cursor, full = TextCursor(text, lark_module().Token), self._lexer(None)
        next_token = cursor.next_token
        # A token that does not fit is the parser's to report.
        while token := (expected and next_token(self._lexer(frozenset(expected())))) or next_token(full):
            yield token
        if cursor.position < len(text):
            raise _UnreadableError(cursor.position)

    def _indented(self, stream: Iterator[Any]) -> Iterator[Any]:
        indenter, make = lark_module("lark.indenter").PythonIndenter(), lark_module().Token
        indenter.NL_type = self.newline
        for token in indenter.process(stream):
            if token.type in INDENTS:
                # It has no text of its own, and a leaf needs one.
                token = make(
                    token.type,
                    token.type,
                    token.end_pos,
                    token.end_line,
                    token.end_column,
                    end_pos=token.end_pos,
                )
            yield token

    @cached_property
    def _lexer(self) -> Callable[[frozenset[Hashable] | None], TokenPatterns]:
        return lru_cache(_KEPT_LEXERS)(self._new_lexer)

    def _new_lexer(self, wanted: frozenset[Hashable] | None) -> TokenPatterns:
        """For all the terminals, or for some."""
        types = [
            each
            for each in self.types
            if not wanted or each.is_ignored or each.name == self.newline or self.names[each.name] in wanted
        ]
        lexer = lark_module("lark.lexer")
        try:
            terminals = [
                lexer.TerminalDef(
                    each.name,
                    (lexer.PatternRE if each.is_regex else lexer.PatternStr)(each.pattern, each.flags),
                    each.priority,
                )
                for each in types
            ]
            ignored = [each.name for each in types if each.is_ignored]
            built = lexer.BasicLexer(lark_module("lark.common").LexerConf(terminals, re, ignored))
            # Lark orders the patterns, and takes out the keywords that another pattern matches too.
            groups = (f"(?P<{each.name}>{each.pattern.to_regexp()})" for each in built.scanner.terminals)
            return TokenPatterns(re.compile("|".join(groups)), ignored, built.callback)
        except (lark_module().LarkError, ImportError, ValueError, re.error) as error:
            raise GrammarError(f"Lark cannot make a lexer of the grammar's tokens: {error}") from None


def _at(text: str, offset: int, problem: str) -> FastpcfgError:
    line, column = line_and_column(text, offset)
    return FastpcfgError(f"line {line}, column {column}: {problem}")
