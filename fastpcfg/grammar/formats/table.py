"""The grammar file formats, and the choice of one for a file."""

import gzip
import os
import re
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from fastpcfg.errors import GrammarError
from fastpcfg.files import StrPath, read_text, replacing
from fastpcfg.grammar.formats import bitpar, foreign, rule_lines
from fastpcfg.grammar.formats import text as any_text
from fastpcfg.grammar.formats.discodop import has_yield_functions
from fastpcfg.grammar.formats.lines import at_line, without_marks
from fastpcfg.grammar.rules import Draft
from fastpcfg.grammar.table import RuleTable


class GrammarFormat(NamedTuple):
    """The module of the same name has `write`, and perhaps `write_lexicon`; or else only `read`."""

    suffixes: tuple[str, ...]
    holds_counts: bool = True  # a probability is a count over its left side's total
    has_lexicon: bool = False
    is_read_only: bool = False


FORMATS = {
    "pcfg": GrammarFormat((".pcfg", ".cfg", ".wcfg"), holds_counts=False),
    "bitpar": GrammarFormat((".rules", ".lex"), has_lexicon=True),
    "discodop": GrammarFormat((), has_lexicon=True),
    "johnson": GrammarFormat((".lt", ".wlt")),
    "eisner": GrammarFormat((".gr",)),
    "gbnf": GrammarFormat((".gbnf",), is_read_only=True),
    "lark": GrammarFormat((".lark",), is_read_only=True),
}

_UNDECODED = re.compile("[\udc80-\udcff]")


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Puts the file's name before the message of an error in it."""
    try:
        yield
    except GrammarError as error:
        raise GrammarError(f"{path}: {error}") from None


def format_of_name(path: StrPath) -> str | None:
    suffix = _parts(path)[1].lower()
    return next((name for name, format in FORMATS.items() if suffix in format.suffixes), None)


def files_of(path: StrPath, format: str | None = None) -> list[str]:
    """The file of rules and then, if the format has one, the lexicon beside it."""
    name = format or format_of_name(path)
    if not (name and _format(name).has_lexicon):
        return [os.fspath(path)]
    stem, suffix, zipped = _parts(path)
    is_lexicon = suffix.lower() == ".lex"
    other = ".rules" if is_lexicon else ".lex"
    if suffix.isupper() and os.path.exists(stem + other.upper() + zipped):
        other = other.upper()
    pair = [os.fspath(path), stem + other + zipped]
    return pair[::-1] if is_lexicon else pair


def read_file(path: StrPath, name: str | None, encoding: str | None, start: Hashable = None) -> Draft:
    files = files_of(path, name)
    texts = [_text(files[0], encoding)]
    for lexicon in files[1:]:
        if not os.path.exists(lexicon):
            raise GrammarError(f"{files[0]} needs its lexicon beside it, but {lexicon} does not exist")
        texts.append(_text(lexicon, encoding))
    return _read(files, texts, name or format_of_name(path), start)


def read_string(text: str, name: str | None, start: Hashable, path: str | None = None) -> Draft:
    if name is None or name == "pcfg":
        return any_text.read(text)
    if _format(name).has_lexicon:
        raise GrammarError(f"the {name} format has two files; use load")
    return (
        _module(name).read(text, path, start) if FORMATS[name].is_read_only else rule_lines.read(text, name)
    )


def _read(files: list[str], texts: list[str], name: str | None, start: Hashable = None) -> Draft:
    if len(texts) == 1:
        with naming(files[0]):
            return read_string(texts[0], name, start, files[0])
    with naming(files[1]):
        lexicon = bitpar.read_lexicon(texts[1])
    with naming(files[0]):
        if has_yield_functions(texts[0]):
            name = "discodop"
        draft = rule_lines.read(texts[0], name, {tag for tag, _, _ in lexicon})
    draft.lhs += [draft.symbols[tag] for tag, _, _ in lexicon]
    draft.rhs += [~draft.terminals[word] for _, word, _ in lexicon]
    draft.offsets += range(draft.offsets[-1] + 1, len(draft.rhs) + 1)
    draft.weights += [count for _, _, count in lexicon]
    return draft


def _check_reading(grammar: RuleTable, draft: Draft) -> None:
    """A format without quotes can make a name pass for a comment, an arrow or two names."""
    read = grammar.from_draft(draft, weighted=True)
    if read.start != grammar.start:
        raise GrammarError(f"the start symbol {grammar.start}, since {read.start} would be read as the root")
    sides = {rule[:2] for rule in read.rules}
    for rule in grammar.rules:
        if rule[:2] not in sides:
            raise GrammarError(f"the rule {rule}, which would be read as another")


def file_contents(grammar: RuleTable, path: StrPath, name: str | None = None) -> list[tuple[str, bytes]]:
    """Each file to write, with its text. Raises if the format cannot hold the grammar."""
    name = name or format_of_name(path) or "pcfg"
    files, module = files_of(path, name), _module(name)
    if FORMATS[name].is_read_only:
        raise GrammarError(f"cannot write {path}: the {name} format is only read; save it as a .pcfg file")
    try:
        if name != "pcfg" and (grammar.lexer or grammar.labels is not grammar.symbols):
            raise GrammarError("a grammar over characters, a lexer or hidden symbols")
        if FORMATS[name].holds_counts and (symbol := grammar.first_improper()) >= 0:
            raise GrammarError(
                f"the weights of {grammar.symbols[symbol]}, which sum to {grammar.totals()[symbol]:.10g} "
                "and would be read back rescaled to 1 (normalize the grammar first to accept that)"
            )
        texts = [module.write(grammar), *(module.write_lexicon(grammar) for _ in files[1:])]
        if name != "pcfg":
            _check_reading(grammar, _read(files, texts, name))
        contents = [text.encode() for text in texts]
    except (GrammarError, UnicodeError) as error:
        reason = error if name == "pcfg" else f"the {name} format cannot hold {error}; the pcfg format can"
        raise GrammarError(f"cannot write {path}: {reason}") from None
    return list(zip(files, contents))


def write_file(grammar: RuleTable, path: StrPath, name: str | None) -> None:
    with ExitStack() as stack:
        for file, content in file_contents(grammar, path, name):
            stream = stack.enter_context(replacing(file))
            stream.write(gzip.compress(content, 6, mtime=0) if file.endswith(".gz") else content)
            stream.flush()  # a full disk must show before either file of a pair is replaced


def _format(name: str) -> GrammarFormat:
    if name not in FORMATS:
        raise GrammarError(f"{name!r} is not a grammar format; the formats are {', '.join(FORMATS)}")
    return FORMATS[name]


def _module(name: str) -> ModuleType:
    return import_module(f"fastpcfg.grammar.formats.{name}")


def _parts(path: StrPath) -> tuple[str, str, str]:
    name = os.fspath(path)
    return *os.path.splitext(name.removesuffix(".gz")), ".gz" * name.endswith(".gz")


def _text(path: str, encoding: str | None) -> str:
    with naming(path):
        foreign.refuse_binary(path)
        # Bytes that do not decode are kept, because in a comment they do no harm.
        text = without_marks(read_text(path, encoding, "surrogateescape"))
        foreign.refuse_markup(text)
        _check_text(text, has_comments=not path.lower().removesuffix(".gz").endswith(".lex"))
    return text


def _check_text(text: str, has_comments: bool) -> None:
    if not text or text.isspace():
        raise GrammarError("the file is empty")
    if text.isascii():
        return
    if text.startswith("\udc89fastpcfg"):
        raise GrammarError(
            "this is a trained model, not a grammar. Models are for -m and fastpcfg.load, "
            "from a file that is neither gzipped nor a pipe"
        )
    for number, line in enumerate(text.split("\n"), 1):
        if not line.isascii() and _UNDECODED.search(line) and not (has_comments and line.lstrip()[0] == "#"):
            advice = "name its encoding, as in --encoding utf-16 or encoding='latin-1'"
            raise at_line(number, line, f"the file is not in the expected text encoding; {advice}")
