"""Lark's lexer, told by the parser which tokens can come next."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.grammar.lark_lexer import LarkLexer, ParserState
from fastpcfg.grammar.lexers import Lexed, Lexer
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.sentence import Sentence


@dataclass(frozen=True)
class GuidedLexer(Lexer):
    """Guidance takes time, so a text gets it only if the grammar does not derive the plain lexer's tokens."""

    lexer: LarkLexer
    decoder: Decoder
    start: Callable[[], ParserState]

    def cut(self, text: str) -> Lexed:
        with suppress(FastpcfgError):
            lexed = self.lexer.cut(text)
            try:
                if not lexed.tokens or self.decoder.recognize(Sentence(lexed.tokens)):
                    return lexed
            except LimitError:
                return lexed
        return self.lexer.cut(text, self.start())
