import json
import unicodedata

import pytest

import fastpcfg
from fastpcfg.errors import UnsupportedError
from fastpcfg.text.sentences import split

GRAMMAR = "S -> NP NP 1.0\nNP -> tea 1.0\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["parse", "--tokenized", "-m"], "(NP tea)\n"),
        (["score", "--tokenized", "--count", "--format", "jsonl", "-m"], '"parses": 1'),
        (["search", "NP", "--tokenized", "-m"], "tea"),
        (["convert"], "%start NP\n"),
        (["generate", "--format", "ptb"], "(NP tea)\n"),
    ],
)
def test_start_chooses_another_root(arguments, expected, run, tmp_path):
    (tmp_path / "g.txt").write_text(GRAMMAR)
    assert expected in run(*arguments, "g.txt", "--start", "NP", input="tea\n").stdout


def test_em_learns_from_the_chosen_start(run, tmp_path):
    (tmp_path / "g.txt").write_text(GRAMMAR)
    run("em", "-", "-m", "g.txt", "--start", "NP", "-o", "out.pcfg", input="tea\n")
    assert fastpcfg.Grammar.load(tmp_path / "out.pcfg").start == "NP"


def test_start_is_for_grammar_files(tmp_path):
    (tmp_path / "g.tig").write_text("a: (S NP! purr)\n\ufeffb: (NP cats)\n", "utf-8")
    assert str(fastpcfg.load(tmp_path / "g.tig", start="NP").parse(["cats"]).tree) == "(NP cats)"
    with pytest.raises(UnsupportedError, match="its own start symbol"):
        fastpcfg.load(start="NP")


@pytest.mark.parametrize("text_form", ["NFC", "NFD"])
@pytest.mark.parametrize("grammar_form", ["NFC", "NFD"])
def test_accents_match_however_they_are_encoded(grammar_form, text_form):
    grammar = fastpcfg.Grammar.from_string(unicodedata.normalize(grammar_form, "S -> 'café' [1]"))
    parser, word = fastpcfg.Parser(grammar), unicodedata.normalize(text_form, "café")
    assert parser.parse([word]).tree.leaves() == [word]
    assert [parse.logprob for parse in parser.parse_text(word)] == [0]
    assert parser.surprisal([word]) == pytest.approx([0, 0])


def test_joined_sentence_files(run, tmp_path):
    (tmp_path / "g.txt").write_text(GRAMMAR)
    result = run("parse", "--tokenized", "-m", "g.txt", "--format", "jsonl", input="\ufefftea tea\n" * 2)
    assert [json.loads(line)["tokens"] for line in result.stdout.splitlines()] == [["tea", "tea"]] * 2
    assert len(split("A title\n\ufeffThe first sentence of the next file is here.")) == 2
