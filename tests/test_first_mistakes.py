"""What a new user is likely to try must work, or say what to do instead."""

import gzip
import math

import pytest
from examples import KITCHEN
from toy_treebank import toy_trees

import fastpcfg
from fastpcfg import FastpcfgError, Grammar, Parser

WORDS = ["cooks", "fry", "rice"]


@pytest.fixture
def kitchen(tmp_path):
    (tmp_path / "kitchen.pcfg").write_text(KITCHEN)
    return Parser(Grammar.from_string(KITCHEN))


@pytest.fixture
def treebank(tmp_path):
    trees = toy_trees(12)
    (tmp_path / "trees.mrg").write_text("".join(f"{tree}\n" for tree in trees))
    return trees


def test_logprobs_warns_of_a_sentence_that_it_could_not_score(kitchen):
    with pytest.warns(UserWarning, match="index 1 .* not a string") as caught:
        totals = kitchen.logprobs([WORDS, "cooks fry rice", [], ["tofu"]])
    assert totals == pytest.approx([math.log(0.072), math.nan, -math.inf, -math.inf], nan_ok=True)
    assert len(caught) == 1


@pytest.mark.parametrize("tokens", [[("I", "PRP"), ("ran", "VBD")], [b"I", b"ran"]])
def test_tagged_pairs_and_bytes_do_not_pass_for_unknown_words(tokens):
    assert "is not a string" in fastpcfg.load().parse(tokens).error


def test_a_grammar_may_have_pairs_as_words():
    assert Parser(Grammar.from_string("S -> {{('a', 1)}}")).parse([("a", 1)]).logprob == 0


def test_a_set_has_no_word_order(kitchen):
    with pytest.raises(FastpcfgError, match="not set"):
        kitchen.parse(set(WORDS))


@pytest.mark.parametrize("text", [WORDS, b"cooks fry rice"])
def test_parse_text_takes_a_string(kitchen, text):
    with pytest.raises(FastpcfgError, match="one string"):
        list(kitchen.parse_text(text))


def test_a_word_without_quotes_is_pointed_out():
    parser = Parser(Grammar.from_string("S -> NP VP\nNP -> john\nVP -> 'runs'"))
    assert "john as a symbol without rules" in parser.parse(["john", "runs"]).error
    assert "quotes" not in parser.parse(["NP", "runs"]).error


def test_a_gzipped_model_is_not_blamed_on_its_encoding(tmp_path, treebank):
    fastpcfg.train(treebank, "plain").save(tmp_path / "a.model")
    (tmp_path / "a.model.gz").write_bytes(gzip.compress((tmp_path / "a.model").read_bytes()))
    with pytest.raises(FastpcfgError, match=r"is a trained model.*gzipped"):
        fastpcfg.load(tmp_path / "a.model.gz")


def test_the_package_tells_its_version(run):
    assert run("--version").stdout.split()[-1] == fastpcfg.__version__


@pytest.mark.parametrize("command", [["parse"], ["score", "--tokenized"]])
def test_trees_given_as_sentences_get_one_warning(run, kitchen, treebank, command):
    assert run(*command, "trees.mrg", "-m", "kitchen.pcfg").stderr.count("looks like trees") == 1
    assert "looks like" not in run(*command, "-m", "kitchen.pcfg", input="( ( a ) )\n").stderr


def test_a_grammar_that_fails_on_running_text_suggests_tokenized(run, kitchen):
    lines = "cooks fry rice\ncooks fry pans\n\ncooks\n"
    assert run("parse", "-m", "kitchen.pcfg", input=lines).stderr.count("--tokenized") == 1


def test_a_dash_does_not_become_a_file(run, tmp_path, treebank):
    assert "name a file" in run("train", "trees.mrg", "--kind", "plain", "-o", "-", status=1).stderr
    assert not (tmp_path / "-").exists()


def test_brackets_are_not_saved_under_the_name_of_a_picture(run, tmp_path):
    assert ".svg" in run("convert", "-o", "tree.png", input="(S a)", status=1).stderr
    assert not (tmp_path / "tree.png").exists()


def test_json_trees_train_the_same_model(run, tmp_path, treebank):
    run("convert", "trees.mrg", "-o", "trees.json")
    run("train", "trees.json", "--kind", "plain", "-o", "json.model")
    run("train", "trees.mrg", "--kind", "plain", "-o", "mrg.model")
    assert (tmp_path / "json.model").read_bytes() == (tmp_path / "mrg.model").read_bytes()


@pytest.mark.parametrize(("heads", "expected"), [("english", [2, 0]), ("left", [0, 1])])
def test_trees_convert_to_dependencies(run, tmp_path, heads, expected):
    conllu = pytest.importorskip("conllu")
    run("convert", "--heads", heads, "-o", "a.conllu", input="(S (NP (PRP I)) (VP (VBD ran)))\n(())\n" * 2)
    sentences = conllu.parse((tmp_path / "a.conllu").read_text())
    assert [[word["head"] for word in sentence] for sentence in sentences] == [expected] * 2


def test_a_kind_without_sentence_probabilities_fails_the_command(run, tmp_path, treebank):
    fastpcfg.train(treebank, "loglinear", passes=1).save(tmp_path / "a.model")
    result = run("score", "-m", "a.model", input="It ran. It ran.", status=1)
    assert not result.stdout and "a markov model does" in result.stderr
