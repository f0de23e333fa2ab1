"""GBNF, the notation of llama.cpp's grammars over characters."""

import re

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.expressions import CLASS, REPEATS, RuleBuilder, read_class, unescaped
from fastpcfg.grammar.formats.lines import at_line
from fastpcfg.grammar.lexers import CHARACTERS, line_and_column
from fastpcfg.grammar.rules import Draft

_NAME = r"[-\w]++"
_TOKEN = re.compile(
    rf"""(?P<gap>(?:\s++|\#.*+)++)|(?P<head>{_NAME})[ \t]*+::=|(?P<name>{_NAME})
    |(?P<text>"(?:[^"\\]|\\.)*+")|(?P<class>{CLASS})
    |(?P<times>\{{\s*+(?P<least>[0-9]{{1,18}})\s*+(?P<comma>,\s*+(?P<most>[0-9]{{1,18}})?\s*+)?\}})|(?P<mark>.)""",
    re.VERBOSE,
)
_STRAYS = {
    '"': 'the quote " is not closed',
    "[": "the class is not closed",
    "{": "expected a number of times, as in {3}, {2,} or {2,5}",
    **dict.fromkeys(
        "<!", "a language model's own tokens, such as <think>, cannot be matched; quote the text"
    ),
    **dict.fromkeys("'‘“", 'a text needs "straight double quotes"'),
}


def read(text: str, path: str | None, start: str | None) -> Draft:
    return _GbnfReader(text).draft(start or "root")


class _GbnfReader:
    def __init__(self, text: str) -> None:
        self.text, self.builder = text, RuleBuilder()
        self.rules: dict[str, list[re.Match[str]]] = {}
        body = None
        for token in _TOKEN.finditer(text):
            if token["head"]:
                body = self.rules[token["head"]] = []  # as in llama.cpp, the last definition holds
            elif body is not None:
                body.append(token)
            elif not token["gap"]:
                raise self._error(token, 'expected a rule such as root ::= "a" [0-9]+')

    def draft(self, start: str) -> Draft:
        for name, body in self.rules.items():
            self.builder.begin(name)
            self._read_body(body)
        if start not in self.rules:
            raise GrammarError(f"the start symbol {start} has no rules")
        draft = self.builder.finish()
        draft.start, draft.lexer = draft.symbols[start], CHARACTERS
        return draft

    def _read_body(self, body: list[re.Match[str]]) -> None:
        opened: list[re.Match[str]] = []
        may_go_on, has_ended = True, False
        for token in body:
            if token["gap"]:
                has_ended = "\n" in token[0] and not (opened or may_go_on)
                continue
            try:
                if has_ended and token[0] != "|":
                    raise GrammarError("expected a name and ::=; a rule goes on only after | or within ( )")
                self._read_token(token)
            except GrammarError as error:
                raise self._error(token, error) from None
            may_go_on, has_ended = token[0] == "|", False
            if token[0] == "(":
                opened.append(token)
            elif token[0] == ")":
                opened.pop()
        if opened:
            raise self._error(opened[-1], "this ( is not closed")
        self.builder.bar()

    def _read_token(self, token: re.Match[str]) -> None:
        builder, spelled = self.builder, token[0]
        if token["name"]:
            if spelled not in self.rules:
                raise GrammarError(f"{spelled} has no rules")
            builder.item([builder.draft.symbols[spelled]])
        elif token["text"]:
            builder.characters(unescaped(spelled[1:-1]))
        elif token["class"] or spelled == ".":
            builder.item([~builder.draft.terminals[read_class(token["class"] or "[^]")]])
        elif token["times"]:
            most = token["most"] if token["comma"] else token["least"]
            builder.repeat(int(token["least"]), int(most) if most else None)
        elif spelled in REPEATS:
            builder.repeat(*REPEATS[spelled])
        elif spelled in "(|)":
            {"(": builder.open, "|": builder.bar, ")": builder.close}[spelled]()
        else:
            raise GrammarError(_STRAYS.get(spelled, f"unexpected {spelled!r}"))

    def _error(self, token: re.Match[str], problem: object) -> GrammarError:
        line, column = line_and_column(self.text, token.start())
        return at_line(line, self.text.split("\n")[line - 1], problem, column)
