import gzip

import pytest
from brute_force import random_grammar

from fastpcfg import Grammar
from fastpcfg.errors import FastpcfgError, GrammarError

TOY = Grammar.from_string("""
ROOT -> N V [.75] | V [.25]
N -> 'tea' [.5] | 'café' [.5]
V -> 'tea' [1]
""")
LEXICON = "tea\tN 2\tV 7\ncafé\tN\t2\n"
SAMPLES = {
    "pcfg": {"toy.cfg": f"# note\n{TOY}"},
    "bitpar": {"toy.rules": "3 ROOT N V\n1\tROOT\tV\n", "toy.lex": LEXICON},
    "discodop": {"toy.rules": "ROOT\tV\tN\t10\t3/4\nROOT\tV\t0\t0x1.0p-2\n", "toy.lex": LEXICON},
    "johnson": {"toy.lt": "# note\n3 0.1\tROOT --> N V\nROOT --> V\n2 N --> tea\n2 N --> café\nV --> tea\n"},
    "eisner": {"toy.gr": "# note\n1\tV\ttea\n3\tROOT\tN V  # note\n1\tROOT\tV\n2\tN\ttea\n2\tN\tcafé\n"},
}
SAVINGS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "spaced": lambda text: ("\n" + text.replace("\n", " \n\n").rstrip()).encode(),
}


def write(folder, files, encode=str.encode, suffix=""):
    for name, text in files.items():
        (folder / (name + suffix)).write_bytes(encode(text))
    return folder / (next(iter(files)) + suffix)


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("format", SAMPLES)
def test_each_format_is_recognized(format, saving, tmp_path):
    assert Grammar.load(write(tmp_path, SAMPLES[format], SAVINGS[saving])) == TOY


@pytest.mark.parametrize("format", SAMPLES)
def test_gzip(format, tmp_path):
    path = write(tmp_path, SAMPLES[format], lambda text: gzip.compress(text.encode()), ".gz")
    Grammar.load(path).save(path, format)
    assert Grammar.load(path) == TOY


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
@pytest.mark.parametrize("format", SAMPLES)
def test_another_encoding_must_be_named(format, encoding, tmp_path):
    path = write(tmp_path, SAMPLES[format], lambda text: text.encode(encoding))
    with pytest.raises(FastpcfgError, match="encoding"):
        Grammar.load(path)
    assert Grammar.load(path, encoding=encoding) == TOY


def test_a_comment_may_be_in_any_encoding(tmp_path):
    (tmp_path / "toy.cfg").write_bytes("# Göteborg\n".encode("latin-1") + str(TOY).encode())
    assert Grammar.load(tmp_path / "toy.cfg") == TOY


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("out.rules", ["long", "cycles", "useless"]),
        ("out.lt", ["long", "mixed", "cycles"]),
        ("out.gr", ["long", "mixed", "cycles", "empty"]),
    ],
)
def test_round_trip(name, shapes, seed, tmp_path):
    grammar = Grammar.from_string(f"{random_grammar(seed, shapes)}ROOT -> S [1]", start="ROOT")
    grammar.save(tmp_path / name)
    assert Grammar.load(tmp_path / name) == grammar


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("bitpar", "S -> A [1]\nA -> [1]", "empty rule, such as A ->"),
        ("bitpar", "S -> 'a' S [1]", "word beside other symbols, such as S -> 'a' S"),
        ("bitpar", "S -> A [2] | S S [1]\n%weighted", "weights of S, which sum to 3"),
        ("bitpar", "S -> {'A B'} [1]", "symbol 'A B'"),
        ("bitpar", "S -> A [1]\nA -> {{'a\\tb'}} [1]", "word 'a"),
        ("bitpar", "S -> 'a' [1]", "start symbol S"),
        ("discodop", "S -> A A A [1]\nA -> 'a' [1]", "more than two children"),
        ("discodop", "S -> S S [.5] | 'a' [.5]", "start symbol on a right side"),
        ("johnson", "S -> 'S' [1]", "word 'S', which is also a symbol"),
        ("johnson", "S -> A [1]", "symbol A, which has no rules"),
        ("johnson", "S -> 'New York' [1]", "word 'New York'"),
        ("eisner", "S -> 'a' [1]", "ROOT -> S"),
        ("eisner", "ROOT -> 'C#' [1]", "word 'C#'"),
    ],
)
def test_a_writer_names_what_it_cannot_hold(format, text, message, tmp_path):
    with pytest.raises(GrammarError, match=f"{format} format cannot hold .*{message}"):
        Grammar.from_string(text).save(tmp_path / "out", format)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.rules": "1 S A\n"}, r"a\.lex does not exist"),
        ({"a.rules": "1 S A\n", "a.lex": "\nx A 1\n"}, r"a\.lex: line 2"),
        ({"a.rules": "1 S A\nS A B\n", "a.lex": "x\tA 1"}, r"a\.rules: line 2"),
        ({"a.rules": "S\tA\tB\t010\t1\n", "a.lex": "x\tA 1"}, "010 is not that of a context-free rule"),
        ({"a.rules": "", "a.lex": "x\tA 1"}, r"a\.rules: the file is empty"),
        ({"a.RULES": "1 S A", "a.lex": "\n"}, r"a\.lex: the file is empty"),
        ({"a.lt": "0 S --> a\n"}, "every weight is 0"),
        ({"a.gr": "1 ROOT a\n1 ROOT b\n1 ROOT -> c\n"}, "line 3: .* has an arrow"),
        ({"a.txt": "S -> a 0.5\nS -> b\nS -> c 0.5"}, "line 2: expected a weight"),
        ({"a.txt": "S -> a | b 0.5 | c 0.5"}, "line 1: an alternative has no weight"),
        ({"a.txt": "S -> a 0.5\nS -> b 0.2"}, "S sum to 0.7"),
        ({"a.txt": "Toy\nS --> a [1]"}, "line 1: .* start symbol that has rules"),
        ({"a.fcfg": "% start S\nS -> NP[NUM=?n] VP[NUM=?n]\n"}, "line 2: this is a feature grammar"),
        ({"a.cfg": "S[-INV] -> NP VP\n"}, "feature grammar"),
        ({"a.xml": '<?xml version="1.0"?>\n<corpus><s><graph><terminals>'}, "TIGER XML"),
        ({"a.gr": '<alpino_ds version="1.3">\n<node cat="top"/>'}, "Alpino XML"),
    ],
)
def test_a_reader_names_the_fault(files, message, tmp_path):
    with pytest.raises(GrammarError, match=message):
        Grammar.load(write(tmp_path, files))


def test_options_of_load(tmp_path):
    path = write(tmp_path, SAMPLES["bitpar"])
    assert Grammar.load(path, weighted=True).weights.tolist() == [3, 1, 2, 7, 2]
    assert Grammar.load(path, start="N").start == "N"
    assert Grammar.load(path.with_suffix(".lex")) == TOY
    assert Grammar.load(write(tmp_path, {"toy.txt": SAMPLES["johnson"]["toy.lt"]})) == TOY
    assert Grammar.load(write(tmp_path, {"toy.txt": SAMPLES["eisner"]["toy.gr"]}), "eisner") == TOY
    with pytest.raises(GrammarError, match="pcfg, bitpar"):
        Grammar.load(path, "yacc")


def test_published_grammars(data):
    commandtalk = Grammar.load(data / "grammars/commandtalk/commandtalk.cfg")
    assert (commandtalk.start, len(commandtalk.lhs)) == ("SIGMA", 28_851)
    johnson = Grammar.load(data / "grammars/johnson/testengger.lt")
    assert (johnson.start, len(johnson.terminals), johnson.rules[3].weight) == ("S1", 7, 0.2)
    masc = Grammar.load(data / "grammars/masc/h0v1.rules")
    assert (masc.rhs[masc.offsets[:-1]] >= 0).sum() == 5_210
    assert Grammar.from_string(str(masc)) == masc
