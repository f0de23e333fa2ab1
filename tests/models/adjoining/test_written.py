import json
import math
import pickle
from itertools import islice, product

import pytest
from tree_grammars import COUNTING, RandomGrammar

import fastpcfg
from fastpcfg import Parser, Tree, TreeGrammar, limits
from fastpcfg.errors import GrammarError, UnsupportedError
from fastpcfg.grammar.adjoining.grammar import BOTH
from fastpcfg.grammar.adjoining.rules import GapRules
from fastpcfg.models.adjoining.model import InsertionModel, WrappingModel
from fastpcfg.trees.elementary import derive

ENGLISH = """
    sleeps: (S NP! (VP@NA (V sleeps))) [0.5]
    runs: (S NP! (VP (V runs))) [0.5]
    thinks: (S NP! (VP@NA (V thinks) S*)) [0.1]
    john: (NP John) [0.6]
    mary: (NP Mary) [0.4]
    often: (VP (Adv often) VP*) [0.2]
    fast: (VP VP* (Adv fast)) [0.3]
"""


def with_gaps(text):
    """A parser that takes every auxiliary tree for a wrapping one."""
    grammar = TreeGrammar(text)
    grammar.sides = [BOTH if entry.foot else 0 for entry in grammar.entries]
    return Parser(WrappingModel(GapRules(grammar)))


def test_a_tree_insertion_grammar_goes_to_the_context_free_kernels():
    parser = Parser(TreeGrammar(ENGLISH))
    assert isinstance(parser.model, InsertionModel)
    parse = parser.parse(["Mary", "thinks", "John", "often", "runs"])
    assert str(parse.tree) == "(S (NP Mary) (VP (V thinks) (S (NP John) (VP (Adv often) (VP (V runs))))))"
    assert str(parse.derivation) == (
        "(runs (adjoin@0:thinks (substitute@1:mary)) (substitute@1:john) (adjoin@2:often))"
    )
    assert math.exp(parse.logprob) == pytest.approx(0.5 * (0.1 * 0.9 * 0.4) * 0.6 * (0.2 * 0.5))
    assert "no S covers the input" in parser.parse(["John", "often", "sleeps"]).error
    assert "'snores'" in parser.parse(["John", "snores"]).error


def test_trees_pile_up_at_a_node_in_either_order():
    chart = Parser(TreeGrammar(ENGLISH)).chart(["John", "often", "runs", "fast"])
    assert chart.count() == 2
    assert {str(parse.tree.children[1]) for parse in chart.kbest()} == {
        "(VP (Adv often) (VP (VP (V runs)) (Adv fast)))",
        "(VP (VP (Adv often) (VP (V runs))) (Adv fast))",
    }


def test_adjunction_on_a_spine_can_make_a_tree_wrap():
    grammar = TreeGrammar(ENGLISH.replace("(VP@NA (V thinks)", "(VP (V thinks)"))
    assert grammar.wrapping == ["thinks"]
    parse = Parser(grammar).parse(["Mary", "thinks", "John", "sleeps", "fast"])
    assert str(parse.tree) == "(S (NP Mary) (VP (VP (V thinks) (S (NP John) (VP (V sleeps)))) (Adv fast)))"


@pytest.mark.parametrize("n", [0, 1, 2, 7, limits.WRAPPING_TOKENS // 4])
def test_four_equal_counts(n):
    parser, tokens = Parser(TreeGrammar(COUNTING)), sorted("abcd" * n)
    parse = parser.parse(tokens)
    assert parse.tree.leaves() == tokens
    assert len(parse.derivation.subtrees()) == n + 1
    assert parse.logprob == pytest.approx(math.log(0.25**n * 0.75))
    assert parser.chart(tokens).logprob == pytest.approx(parse.logprob)
    assert parse.items < 40 + 2 * len(tokens) ** 2


def test_no_other_string_has_four_equal_counts():
    parser = Parser(TreeGrammar(COUNTING))
    strings = ["a" * a + "b" * b + "c" * c + "d" * d for a, b, c, d in product(range(4), repeat=4)]
    strings += ["abcdabcd", "ababcdcd", "aabcbcdd", "dcba"]
    assert [text for text in strings if parser.recognize(list(text))] == [
        "",
        "abcd",
        "aabbccdd",
        "aaabbbcccddd",
    ]


@pytest.mark.parametrize("weight", [1e-300, 1e300])
def test_sums_neither_underflow_nor_overflow(weight):
    twins = "".join(f"{name}: (S@NA a (S b S* c) d) [{weight}]\n" for name in "xy")
    parser, tokens = Parser(TreeGrammar(f"%weighted\n(S) [1]\n{twins}")), sorted("abcd" * 20)
    assert parser.parse(tokens).logprob == pytest.approx(20 * math.log(weight))
    assert parser.logprobs([tokens]) == [pytest.approx(20 * math.log(2 * weight), rel=1e-12)]


@pytest.mark.parametrize("seed", range(60))
def test_both_routes_agree_with_enumeration(seed):
    grammar = RandomGrammar(seed)
    expected = grammar.derivations(4)
    sentences = [tokens for length in range(5) for tokens in product("ab", repeat=length)]
    for parser in Parser(TreeGrammar(grammar.text)), with_gaps(grammar.text):
        for tokens, parse, total in zip(sentences, parser.parse_many(sentences), parser.logprobs(sentences)):
            found = expected[tokens]
            assert math.exp(total) == pytest.approx(sum(weight for weight, _ in found))
            assert math.exp(parse.logprob) == pytest.approx(max([0, *(weight for weight, _ in found)]))
            assert bool(parse.error) == (not found)
            if found:
                assert (pytest.approx(math.exp(parse.logprob)), parse.tree) in found
                assert derive(parse.derivation) == parse.tree


def test_the_routes_agree_on_longer_sentences():
    texts = (RandomGrammar(seed).text for seed in range(100, 400))
    compared = 0
    for text in islice((text for text in texts if not TreeGrammar(text).wrapping), 12):
        direct, general = Parser(TreeGrammar(text)), with_gaps(text)
        for tokens in map(list, ["abaabbabaa", "aaaaaaaaaaaa", "bbbbabbbbbb"]):
            assert general.chart(tokens).logprob == pytest.approx(direct.chart(tokens).logprob)
            assert general.parse(tokens).logprob == pytest.approx(direct.parse(tokens).logprob)
            compared += direct.recognize(tokens)
    assert compared > 5


def test_probabilities_sum_to_one():
    parser = Parser(TreeGrammar("(S a) [0.4]\n(S@OA b) [0.6]\nx: (S{x=0.01} c (S@NA S*) c) [0.05]"))
    sentences = [[*"c" * n, word, *"c" * n] for n in range(8) for word in "ab"]
    assert sum(map(math.exp, parser.logprobs(sentences))) == pytest.approx(1)


def test_the_limits(monkeypatch):
    too_long = Parser(TreeGrammar(COUNTING)).parse(["a"] * (limits.WRAPPING_TOKENS + 1))
    assert f"the limit is {limits.WRAPPING_TOKENS}" in too_long.error
    monkeypatch.setattr(limits, "CHART_BYTES", 1 << 20)
    parses = Parser(TreeGrammar("(S a)\n(S a (S S*) a)")).parse_many([["a"] * 99, ["a"] * 3])
    assert [parse.error for parse in parses] == ["the sentence's chart is past the limit of 1 MB", None]


@pytest.mark.parametrize("loop", ["(S S!)", "(S (A S*))", "(S (A) S*)", "(S (A) S* (A))", "(S S! S!)"])
def test_wordless_cycles_are_refused_only_with_wrapping_trees(loop):
    with pytest.raises(GrammarError, match=r"line 3: .* without adding a word"):
        Parser(TreeGrammar(f"(S)\n(S a S* b)\n{loop}"))
    assert Parser(TreeGrammar("(S a) [0.5]\n(S S!) [0.5]")).chart(["a"]).logprob == pytest.approx(0)


@pytest.mark.parametrize(("text", "sentence"), [(ENGLISH, "John runs fast"), (COUNTING, "a a b b c c d d")])
def test_files_threads_and_commands(text, sentence, tmp_path, run):
    (tmp_path / "toy.tag").write_text(text)
    parser, tokens = fastpcfg.load(tmp_path / "toy.tag"), sentence.split()
    parse = parser.parse(tokens)
    parser.model.save(tmp_path / "toy.model")
    for copy in fastpcfg.load(tmp_path / "toy.model"), pickle.loads(pickle.dumps(parser)):
        assert {each.derivation for each in copy.parse_many([tokens] * 20, threads=3)} == {parse.derivation}
    record = json.loads(
        run("parse", "-m", "toy.tag", "--tokenized", "--format", "jsonl", input=sentence).stdout
    )
    assert (record["tree"], record["derivation"]) == (str(parse.tree), str(parse.derivation))
    record = json.loads(run("score", "-m", "toy.tag", "--tokenized", input=sentence).stdout)
    assert record["logprob"] == pytest.approx(parse.logprob)


@pytest.mark.parametrize(("text", "sentence"), [(ENGLISH, "John runs"), (COUNTING, "a b c d")])
def test_what_is_not_answered_is_refused(text, sentence):
    parser, tokens = Parser(TreeGrammar(text)), sentence.split()
    assert "cannot take" in parser.parse(tokens, require=[(0, 1)]).error
    assert "cannot take" in parser.parse(tokens, tags=["S"] * len(tokens)).error
    for call in (
        lambda: parser.chart(tokens).marginal("S", 0, 1),
        lambda: parser.chart(tokens).tag_posteriors(),
        lambda: parser.chart(tokens).mbr(),
        lambda: parser.model.tree_logprob(Tree("S", tokens)),
    ):
        with pytest.raises(UnsupportedError, match="a markov model"):
            call()
