"""Lark's grammars, against Lark."""

import json
import pickle
import random
import sys
import textwrap
from operator import attrgetter
from pathlib import Path

import pytest

import fastpcfg
from fastpcfg import Grammar, Parser, Tree
from fastpcfg.errors import GrammarError, UnsupportedError

lark = pytest.importorskip("lark")
indenter = pytest.importorskip("lark.indenter")

PYTHON = Path(lark.__file__).parent / "grammars" / "python.lark"
DATA = r"""
?start: value
?value: table | list | ESCAPED_STRING -> text | SIGNED_NUMBER -> number | "true"i -> yes
table: "{" [_several{pair}] "}"
list: "[" [_several{value}] "]" | "<" value ">" -> text
pair: ESCAPED_STRING ":" value
_several{item}: item ("," item)*
%import common (ESCAPED_STRING, SIGNED_NUMBER, WS)
%ignore WS
"""
INLINED = r"""
start: (run ";")+
?run: _items | "(" run ")" | "!" [NAME] NUMBER
_items: _item+
_item: NAME | "," | "-" NUMBER NUMBER
NAME: /[a-z]/
NUMBER: /[0-9]/
%ignore " "
"""


def from_lark(text, **options):
    return Grammar.from_string(text, format="lark", **options)


def shape(tree, kept):
    """Its labels, with the tokens that start at these places."""
    if isinstance(tree, Tree | lark.Tree):
        children = [shape(child, kept) for child in tree.children]
        return [str(tree.label if isinstance(tree, Tree) else tree.data), *filter(None, children)]
    return str(tree) if tree is not None and (tree.start_pos, tree.type) in kept else None


def assert_same_tree(parser, peer, text):
    expected, (parse,) = peer.parse(text), parser.parse_text(text)
    kept = {(token.start_pos, token.type) for token in expected.scan_values(lambda value: value is not None)}
    assert parse.tree, parse.error
    assert shape(parse.tree, kept) == shape(expected, kept)


@pytest.mark.parametrize("text", ['{"a": [1, -2.5, {}], "b": <TRUE>}', "[[], [[1]]]"])
def test_aliases_templates_and_imports(text):
    peer = lark.Lark(DATA.replace("?start", "start"))
    assert_same_tree(Parser(from_lark(DATA.replace("?start", "start"))), peer, text)
    assert next(Parser(from_lark(DATA)).parse_text(text)).tree.label == "start"


def test_a_node_with_one_child_is_inlined_as_in_lark():
    grammar, peer, rng = from_lark(INLINED), lark.Lark(INLINED), random.Random(0)
    parser = Parser(grammar)
    for words in grammar.normalized().sample_sentences(60, max_length=12):
        text = " ".join({"NAME": rng.choice("abc"), "NUMBER": rng.choice("123")}.get(w, w) for w in words)
        assert_same_tree(parser, peer, text)
        assert parser.chart(words).count() == parser.chart(text.split()).count() == 1


def test_larks_python_grammar():
    parser = fastpcfg.load(PYTHON)
    peer = lark.Lark(PYTHON.read_text(), parser="lalr", postlex=indenter.PythonIndenter(), start="file_input")
    text = textwrap.dedent("""\
        import a.b as c
        @wraps(f, x=1)
        def g(x, *rest, y: int = 2):  # a comment
            if x and not y[1:2]:
                return [v + 1 for v in (x,
                    y)]
            while x: x -= 2 ** 3
        """)
    assert_same_tree(parser, peer, text)
    (parse,) = parser.parse_text("if x:\n  y  # no line end")
    assert parse.tree and parse.offsets[:2] == [(0, 2), (3, 4)] and parse.tokens[-1] == "_DEDENT"
    for text, message in [
        ("if x:\n    y\n  z\n", "line 3, column 3: the indentation"),
        ("x = 1\ny = 2)\n", "line 2, column 6: ')' closes nothing"),
        ("x = $\n", "line 1, column 5: no token of the grammar starts with '$'"),
    ]:
        assert message in next(parser.parse_text(text)).error


def test_priorities_choose_among_trees():
    for first, second, winner in (2, 1, "a"), (1, 2, "b"):
        parser = Parser(from_lark(f'start: a | b\na.{first}: "x"\nb.{second}: "x"'))
        assert str(next(parser.parse_text("x")).tree) == f"(start ({winner} x))"


def test_saving_keeps_the_lexer(tmp_path):
    grammar, text = from_lark(DATA), json.dumps({"a": [1, "b"]})
    expected = next(Parser(grammar).parse_text(text))
    learned = fastpcfg.em([expected.tokens], grammar, iterations=1).grammar
    learned.save(tmp_path / "out.pcfg")
    Parser(learned).model.save(tmp_path / "out.model")
    for parser in *map(fastpcfg.load, tmp_path.iterdir()), pickle.loads(pickle.dumps(Parser(learned))):
        assert parser.model.grammar == learned
        parse = next(parser.parse_text(text))
        assert parse.tree == expected.tree == pickle.loads(pickle.dumps(parse)).tree
        assert parser.model.tree_logprob(parse.tree) == pytest.approx(parse.logprob)
    python = Grammar.load(PYTHON)
    assert Grammar.from_string(str(python)) == python


def test_an_import_is_found_beside_the_file(tmp_path):
    (tmp_path / "words.lark").write_text("WORD: /[a-z]+/\n")
    (tmp_path / "main.lark").write_text('start: WORD+\n%import .words.WORD\n%ignore " "\n')
    assert str(next(fastpcfg.load(tmp_path / "main.lark").parse_text("ab c")).tree) == "(start ab c)"


@pytest.mark.parametrize(
    "text, message",
    [
        ('start: "a"\nb: ("c" ]', "line 2, column 9"),
        ("start: missing", "'missing' used but not defined"),
        ("start: /a*/", "zero-width"),
        ("start: /(/", "Bad regexp|compile"),
        ("start: A\n%import nowhere.A", "cannot import"),
        ("// nothing", "no rules"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(GrammarError, match=message):
        from_lark(text)


def test_without_lark_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "lark", None)
    with pytest.raises(GrammarError, match=r"fastpcfg\[lark\]"):
        from_lark(DATA)


@pytest.mark.parametrize("text", ["a=set 1\n", "a=b=c\nset set\n"])
def test_a_token_may_depend_on_its_place(text):
    source = 'start: (pair | "set" NAME "\\n")+\npair: NAME "=" VALUE "\\n"\n'
    source += 'NAME: /\\w+/\nVALUE: /.+/\n%ignore " "'
    parser = Parser(from_lark(source))
    assert_same_tree(pickle.loads(pickle.dumps(parser)), lark.Lark(source, parser="lalr"), text)
    assert "line 2, column 1, " in next(parser.parse_text("a=b\n=c\n")).error


def test_states_take_tokens_and_no_pieces_of_text():
    state = Parser(from_lark(DATA)).start().advance("{").advance('"key"')
    assert state.expected() == [":"]
    for ask in lambda: state.allowed(fastpcfg.Vocabulary([":"])), lambda: state.advance_text(":").alive:
        with pytest.raises(UnsupportedError, match="whole tokens"):
            ask()


def test_tokens_have_the_types_and_places_that_lark_gives(tmp_path):
    (tmp_path / "data.lark").write_text(DATA)
    text = '{"é": [TRUE,\n\n  -1.5e3, <"a\\"b">],\r\n\t"k": true}\n'
    fields = attrgetter("type", "value", "start_pos", "end_pos", "line", "column", "end_line", "end_column")
    ours = next(fastpcfg.load(tmp_path / "data.lark").parse_text(text)).tokens
    assert list(map(fields, ours)) == list(map(fields, lark.Lark(DATA, lexer="basic").lex(text)))
