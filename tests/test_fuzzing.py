"""Every reader gives a usable result or a FastpcfgError. FASTPCFG_FUZZ=50 runs 50 times as many cases."""

import os
import random
import warnings
from contextlib import suppress
from itertools import islice

import pytest
from every_kind import KINDS, TREES
from examples import KITCHEN, KITCHEN_SENTENCE
from forgery import forged, load_and_use
from hypothesis import given, settings
from hypothesis import strategies as st
from tree_grammars import COUNTING

from fastpcfg import FastpcfgError, Grammar, Parser, Tree, TreeGrammar
from fastpcfg.evaluation import evalb
from fastpcfg.evaluation.evalb_parameters import Parameters
from fastpcfg.grammar.formats import table
from fastpcfg.reranking.lists import read_lists
from fastpcfg.trees.conversion import read_any
from fastpcfg.trees.formats import FORMATS
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.search import search

SCALE = int(os.environ.get("FASTPCFG_FUZZ", "1"))
fuzz = settings(max_examples=30 * SCALE, derandomize=True, deadline=None, database=None)

PIECES = [
    *"()[]{}<>'\"\\|#%@*!$.,:;=/-+^&?~_ \t\r\n\0\x0c\x85\xa0\ufeff“’²٣Sa01",
    *[
        "->",
        "-->",
        "()",
        "[]",
        "''",
        "S S",
        "null",
        "nan",
        "inf",
        "-1",
        "0,5",
        "1/0",
        "1e308",
        "1e-320",
        "1e999",
    ],
    *[
        "9" * 30,
        "9" * 5000,
        "(" * 3000,
        "[" * 3000,
        "%start",
        "%weighted",
        "\\u",
        "\\ud800",
        "\\x",
        "@OA",
        "@NA",
    ],
]
IN_EVERY_FORMAT = "ROOT -> S [1.0]" + KITCHEN.replace("'in' NP [1.0]", "P NP [1.0]\nP -> 'in' [1.0]")
TREE = "( (S (NP-SBJ=1 (DT the) (NN cook)) (VP (VBD ran) (NP (-NONE- *T*-1))) (. .)) )\n"


@st.composite
def spoilt(draw, text):
    """The text's bytes, after a few stretches of it give way to marks, numbers or other stretches."""
    data = text.encode()
    for _ in range(draw(st.integers(1, 3))):
        at, source = (draw(st.integers(0, len(data))) for _ in range(2))
        copies = st.integers(0, 20).map(lambda size, rest=data[source:]: rest[:size])
        piece = draw(st.sampled_from(PIECES).map(str.encode) | copies | st.binary(max_size=2))
        data = data[:at] + piece + data[at + draw(st.sampled_from([0, 0, 1, 1, 2, 3, 8, 999])) :]
    return data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing")


def written(path, content):
    path.write_bytes(content)
    return path


def use(grammar, tokens):
    parser = Parser(grammar)
    parse = parser.parse(tokens)
    assert parse.error or parse.tree.leaves() == tokens
    parser.logprobs([tokens])
    list(islice(parser.chart(tokens).kbest(), 3))
    parser.surprisal(tokens)


@pytest.mark.parametrize("format", [name for name, each in table.FORMATS.items() if not each.is_read_only])
@fuzz
@given(data=st.data())
def test_grammars(folder, format, data):
    grammar = Grammar.from_string(IN_EVERY_FORMAT)
    files = table.file_contents(grammar, folder / "grammar", format)
    victim = data.draw(st.sampled_from(files))
    for name, content in files:
        written(folder / name, data.draw(spoilt(content.decode())) if name == victim[0] else content)
    with suppress(FastpcfgError):
        grammar = Grammar.load(folder / "grammar", format, weighted=data.draw(st.booleans()))
        grammar.save(folder / "again.pcfg")
        assert len(Grammar.load(folder / "again.pcfg").rules) == len(grammar.rules)
        str(grammar.inspect())
        use(grammar, KITCHEN_SENTENCE)


@pytest.mark.parametrize(
    "format, text",
    [
        ("pcfg", "%hidden B\nS -> (A [0.5] | 'ab' [0.5])+ B? [1]\nA -> [^a-c\\n]* 'x' [1]\nB -> [0-9] [1]"),
        ("gbnf", 'root ::= ("ab" | x){1,3} .? # ok\nx ::= [^a-c\\x00]+ |\n "\\u00e9"'),
        ("lark", '?start: A+ ["b" _x] -> y\n_x: /[0-9]/ | start\nA.2: "a"i\n%ignore " "'),
    ],
    ids=["pcfg", "gbnf", "lark"],
)
@fuzz
@given(data=st.data())
def test_grammars_with_operators(format, text, data):
    with suppress(FastpcfgError), warnings.catch_warnings(action="ignore"):
        grammar = Grammar.from_string(data.draw(spoilt(text)).decode(errors="replace"), format=format)
        assert Grammar.from_string(str(grammar)) == grammar
        use(grammar, list("ab1"))
        str(grammar.inspect())


@pytest.mark.parametrize(
    "text", [COUNTING, "it: (S NP! (V c)) [1]\na: (NP a) [1]\nb: (V@NA b V*) [0.25]\nd: (V V* d) [0.25]"]
)
@fuzz
@given(data=st.data())
def test_tree_grammars(folder, text, data):
    with suppress(FastpcfgError):
        use(TreeGrammar.load(written(folder / "trees.tag", data.draw(spoilt(text)))), list("abcd"))


@pytest.mark.parametrize(
    "text", [TREE * 2, FORMATS["json"](Tree.from_string(TREE))], ids=["brackets", "json"]
)
@fuzz
@given(data=st.data(), clean=st.booleans())
def test_trees(folder, text, data, clean):
    with suppress(FastpcfgError):
        for tree in read_any(written(folder / "trees", data.draw(spoilt(text))), None, id, clean):
            assert all(isinstance(write(tree), str) for write in FORMATS.values())


@fuzz
@given(spoilt(f"-1.5 {TREE}-2.5 {TREE}\n") | spoilt('{"kbest": [{"tree": "(S (N a))", "logprob": -1.5}]}\n'))
def test_ranked_lists(folder, content):
    with suppress(FastpcfgError):
        for parses in read_lists(written(folder / "lists", content)):
            assert all(isinstance(parse.tree, Tree) for parse in parses)


@fuzz
@given(spoilt("%conjunctions CC\nS leftmost VP V*  # a verb\nNP right N \\#\n* left\n"))
def test_head_tables(folder, content):
    with suppress(FastpcfgError):
        assert HeadRules.load(written(folder / "heads", content)).head_word(TREES[0]) in TREES[0].leaves()


@pytest.mark.parametrize(
    "pattern", ["NP=x ![< D | <-2 /^N.*$/] $.. (VP <<# V|@A) > (__ < =x)", 'S <1 "NP" & !<<, (/a/ . *) <# VP']
)
@fuzz
@given(data=st.data())
def test_patterns(pattern, data):
    with suppress(FastpcfgError):
        list(search(data.draw(spoilt(pattern)).decode(errors="surrogateescape"), TREES[:3]))


@fuzz
@given(
    spoilt("DEBUG 1\nMAX_ERROR 9\nCUTOFF_LEN 4\nLABELED 1\nDELETE_LABEL .\nQUOTE_LABEL .\nEQ_LABEL NP VP\n"),
    spoilt(TREE * 2),
    st.booleans(),
)
def test_evalb(folder, settings, trees, swap):
    parameters = Parameters()
    files = [written(folder / "gold", TREE.encode() * 2), written(folder / "test", trees)]
    with suppress(FastpcfgError):
        parameters.read(written(folder / "settings", settings), id)
    with suppress(FastpcfgError):
        assert b"Summary" in b"".join(evalb.report(*files[:: -1 if swap else 1], parameters, id))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_models(folder, kind):
    archives = (forged(kind, random.Random(seed))[0] for seed in range(25 * SCALE))
    assert {load_and_use(archive, folder / "forged.model", kind) for archive in archives} == {True, False}
