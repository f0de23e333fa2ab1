"""The Earley search against brute force and against the charts of all spans."""

import math
import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from brute_force import SHAPES, WORDS, all_sentences, all_trees, random_grammar, total_weight
from formal_languages import ARITHMETIC, TWO_AHEAD, arithmetic_tokens, json_grammar, json_tokens
from one_kernel import parser_on

from fastpcfg import Grammar, Lattice, Parser, Rule, Sentence, Terminal, em, limits
from fastpcfg.earley import walker
from fastpcfg.errors import DivergenceError, LimitError
from fastpcfg.exact import chart as grammar_chart


def right_recursive_grammar(seed):
    """Few rules, each ending in a symbol, so that chains of completions are long."""
    rng, symbols, words = random.Random(seed), list("SABC"), list(map(Terminal, WORDS))
    rules = []
    for symbol in symbols:
        rules.append(Rule(symbol, (rng.choice(words),) if rng.random() < 0.7 else (), 0.4))
        for _ in range(rng.randint(1, 2)):
            before = rng.choices(2 * words + symbols, k=rng.choice([0, 1, 1, 1, 2]))
            rules.append(Rule(symbol, (*before, rng.choice(symbols)), 0.3))
    return Grammar(rules, weighted=True).normalized()


def answers(parses):
    return [(parse.tree, parse.logprob) for parse in parses]


@pytest.mark.parametrize("shapes", [[], *([shape] for shape in SHAPES), SHAPES], ids=str)
def test_against_brute_force(shapes):
    grammar = random_grammar(1, shapes)
    parser = Parser(grammar, search="earley")
    for tokens in all_sentences(3, min_length=0):
        chart = parser.chart(tokens)
        assert math.exp(chart.logprob) == pytest.approx(total_weight(grammar, tokens))
        if "cycles" not in shapes:
            trees = all_trees(grammar, tokens)
            assert chart.count() == len(trees)
            assert Counter(parse.tree for parse in chart.kbest()) == Counter(tree for _, tree in trees)


@pytest.mark.parametrize("seed", range(48))
def test_every_answer_is_that_of_all_spans(seed, monkeypatch):
    # Without patience, every chain is leapt over.
    monkeypatch.setattr(walker, "PATIENCE", seed % 4 // 2 * 2)
    monkeypatch.setattr(grammar_chart, "SMALL_TABLE", 0)
    grammar = right_recursive_grammar(seed) if seed % 3 else random_grammar(seed).normalized()
    sentences = [*all_sentences(4), *grammar.sample_sentences(12, max_length=25)]
    if seed % 2:
        grammar = grammar.with_weights(np.full(len(grammar.lhs), 0.125))  # many ties
    ours, theirs = Parser(grammar, search="earley"), parser_on("cells", grammar)
    assert answers(ours.parse_many(sentences)) == answers(theirs.parse_many(sentences))
    assert ours.logprobs(sentences) == pytest.approx(theirs.logprobs(sentences))
    for tokens in sorted(sentences, key=len)[-2:]:
        one, other = ours.chart(tokens), theirs.chart(tokens)
        assert answers(islice(one.kbest(), 10)) == answers(islice(other.kbest(), 10))
        assert one.count() == other.count()
        assert one.expected_counts() == pytest.approx(other.expected_counts())
        assert one.entropy() == pytest.approx(other.entropy(), abs=1e-9)
        assert np.allclose(one.marginals(), other.marginals())
        assert np.allclose(one.span_posteriors(), other.span_posteriors())
        fresh = ours.chart(tokens)
        for start, end, label in np.argwhere(other.marginals() > 0).tolist():
            assert fresh.marginal(other.labels[label], start, end) == pytest.approx(
                other.marginals()[start, end, label]
            )


def test_samples_follow_the_posterior():
    grammar, tokens = (
        Grammar.from_string("S -> S S [0.2] | 'a' S [0.3] | S 'a' E [0.1] | 'a' [0.4]\nE -> [1]"),
        list("aaaa"),
    )
    trees = all_trees(grammar, tokens)
    drawn = Counter(
        parse.tree for parse in Parser(grammar, search="earley").chart(tokens).sample(4000, seed=0)
    )
    assert len(trees) > 1
    for weight, tree in trees:
        assert drawn[tree] / 4000 == pytest.approx(weight / total_weight(grammar, tokens), abs=0.03)


@pytest.mark.parametrize(
    ("rules", "is_tried"), [("S -> S S | T", False), ("S -> '(' S ')' | T ',' S | T", True)]
)
def test_short_sentences_are_not_walked_with_a_grammar_that_takes_any_words(rules, is_tried):
    pairs = "".join(f"\nT -> A{at} | A{at} A{at}\nA{at} -> 'a'" for at in range(100))
    engine = Parser(
        Grammar.from_string(rules + pairs + "\nT -> 'a'" + "\nT -> '(' | ')' | ','" * (not is_tried))
    ).model.engine
    batch = engine.lexicon.batch([Sentence(["a"] * 60), Sentence(["a"] * 200)])
    assert len(engine.viterbi.allowances(batch)) == 1 + is_tried


def test_large_counts_are_exact():
    chart = Parser(Grammar.from_string("S -> S S | 'a'"), search="earley").chart(["a"] * 61)
    assert chart.count() == math.comb(120, 60) // 61
    twofold = Parser(Grammar.from_string("S -> '(' S ')' | S 'x' | S A | 'a'\nA -> 'b' | B\nB -> 'b'"))
    assert twofold.chart(["a", *["x"] * 6000, *["b"] * 100]).count() == 2**100


def test_a_divergent_sum_is_an_error():
    parser = Parser(Grammar.from_string("S -> S | 'a' S 'b' | 'c'"), search="earley")
    assert str(parser.parse(["a", "c", "b"]).tree) == "(S a (S c) b)"
    assert parser.chart(["c"]).count() == math.inf
    with pytest.raises(DivergenceError):
        parser.chart(["c"]).logprob  # noqa: B018


def test_tags_alternatives_lattices_and_spans():
    grammar = Grammar.from_string(
        "S -> S S [0.4] | A [0.3] | B [0.3]\nA -> 'a' [1]\nB -> 'a' [0.5] | 'b' [0.5]"
    )
    sentences = [
        Sentence(["a", "a", "b"], tags=["B", None, None]),
        Sentence([{"a": 0.1, "b": 0.9}, "a"]),
        Sentence(["a", "a", "b"], brackets=[(0, 2)]),
        Sentence(["a", "a", "b"], require=[(0, 2)]),
        Lattice([(0, 1, "a"), (1, 2, "b"), (0, 2, "b", 0.01)]),
    ]
    ours, theirs = Parser(grammar, search="earley"), parser_on("cells", grammar)
    assert answers(ours.parse_many(sentences)) == answers(theirs.parse_many(sentences))


LONG = {
    "left": (json_grammar("left"), json_tokens),
    "right": (json_grammar("right"), json_tokens),
    "sums": (Grammar.from_string(ARITHMETIC["right"]), arithmetic_tokens),
    "nested": (Grammar.from_string(ARITHMETIC["left"]), lambda n: [*"(" * (n // 2), "n", *")" * (n // 2)]),
    "two ahead": (Grammar.from_string(TWO_AHEAD), lambda n: [*"a" * n, "b"]),
}


@pytest.mark.parametrize("name", LONG)
def test_long_input_by_default(name):
    grammar, tokens_of = LONG[name]
    parser, tokens = Parser(grammar.normalized()), tokens_of(12_000)
    parse, chart = parser.parse(tokens), parser.chart(tokens)
    assert parse.tree.leaves() == tokens and parse.items < 10 * len(tokens)
    assert chart.logprob == pytest.approx(parse.logprob) == grammar.normalized().logprob(parse.tree)
    assert chart.logprob < -1000 and chart.count() == 1 and parser.recognize(tokens)
    assert [found.tree for found in chart.kbest()] == [parse.tree] == [chart.sample()[0].tree]
    spans = list(parse.tree.spans())
    assert [chart.marginal(*span) for span in spans[::500]] == pytest.approx([1] * len(spans[::500]))
    assert chart.marginal(grammar.start, 1, len(tokens)) == 0
    uses = Counter(
        (node.label, *(getattr(child, "label", child) for child in node.children))
        for node in parse.tree.subtrees()
    )
    parents = Counter(label for label, _, _ in spans)
    likeliest = sum(count * math.log(count / parents[rule[0]]) for rule, count in uses.items())
    assert em([tokens], grammar, iterations=1).loglikelihoods[-1] == pytest.approx(likeliest)


def test_ties_and_cycles_survive_costs_too_great_for_a_double():
    rules = "S -> S [1] | S A [1e-300] | '(' S ')' [1] | A [1]\nA -> A [1] | 'a' [1]"
    tree = Parser(Grammar.from_string(rules, weighted=True)).parse(["a"] * 6000).tree
    assert len(tree.subtrees()) == 12_000


def test_empty_nodes_of_a_long_sentence():
    chart = Parser(Grammar.from_string("S -> S G 'a' | '(' S ')' | 'a'\nG -> 'g' |")).chart(
        [*"a" * 6000, *"ga"]
    )
    assert [chart.marginal("G", at, at) for at in (0, 1, 5999, 6000)] == pytest.approx([0, 1, 1, 0])


def test_hopeless_input_is_not_computed(monkeypatch):
    monkeypatch.setattr(limits, "SPARE_STEPS", 100_000)
    parser, tokens = Parser(Grammar.from_string("S -> S S [0.5] | 'a' [0.5]")), ["a"] * 50_000
    refused, parsed = parser.parse_many([tokens, ["a"] * 200])
    assert "limit" in refused.error and math.isnan(refused.logprob) and parsed.tree
    chart = parser.chart(tokens)
    assert math.isnan(chart.logprob) and "limit" in chart.error
    with pytest.warns(UserWarning, match="limit"):
        assert np.isnan(parser.logprobs([tokens, ["a"]])).tolist() == [True, False]
    for call in chart.count, lambda: parser.recognize(tokens), lambda: parser.surprisal(tokens):
        with pytest.raises(LimitError):
            call()


def test_an_easy_stretch_does_not_pay_for_a_hopeless_one(monkeypatch):
    monkeypatch.setattr(limits, "SPARE_STEPS", 10_000)
    monkeypatch.setattr(limits, "STEPS_A_TOKEN", 100)
    parser = Parser(Grammar.from_string("S -> S '(' A ')' [0.5] | 'x' [0.5]\nA -> A A [0.5] | 'a' [0.5]"))
    easy = list("x" + "(a)" * 20_000)
    assert parser.parse([*easy, "(", *"a" * 50, ")"]).tree
    assert "limit" in parser.parse([*easy, "(", *"a" * 200, ")"]).error


@pytest.mark.parametrize("padding", [0, 6000])
def test_a_failure_says_where_and_what_could_have_come(padding):
    parser, begun = Parser(json_grammar()), ["[", *["null", ","] * (padding // 2), "true"]
    assert f"token {padding + 3:,}, ':', where ']' or ',' could" in parser.parse([*begun, ":", "]"]).error
    assert "ends where ']' or ',' could" in parser.parse(begun).error
    assert "where the end could" in parser.chart([*begun, "]", "]"]).error


def test_a_batch_of_short_easy_and_ambiguous_sentences():
    grammar = Grammar.from_string("S -> S 'x' [0.3] | A [0.7]\nA -> A A [0.5] | 'a' [0.5]")
    sentences = [
        list("a" * size + "x" * (length - size))
        for length in (5, 300, 301)
        for size in (1, length, length - 1)
    ]
    ours, theirs = Parser(grammar), parser_on("lanes", grammar)
    found, expected = list(ours.parse_many(sentences)), list(theirs.parse_many(sentences))
    assert answers(found) == answers(expected)
    assert [one.items < other.items / 10 for one, other in zip(found, expected)][3:] == [
        True,
        False,
        False,
    ] * 2
    assert ours.logprobs(sentences) == pytest.approx(theirs.logprobs(sentences))
    assert ours.expected_counts(sentences) == pytest.approx(theirs.expected_counts(sentences))


def test_short_sentences_of_a_large_grammar():
    padding = [Rule("S", (Terminal(word), f"P{word}"), 1e-4) for word in range(1500)]
    padding += [Rule(f"P{word}", (Terminal("a"), "S"), 1) for word in range(1500)]
    grammar = Grammar([*random_grammar(5, SHAPES).rules, *padding], weighted=True)
    sentences = [*all_sentences(4), [7, "a", "b"], [7, "a", "b", *"ab" * 10]]
    ours, theirs = Parser(grammar), parser_on("cells", grammar)
    assert answers(ours.parse_many(sentences)) == answers(theirs.parse_many(sentences))
    assert ours.expected_counts(sentences) == pytest.approx(theirs.expected_counts(sentences))
    assert ours.logprobs(sentences) == pytest.approx(theirs.logprobs(sentences))


def test_threads_share_a_parser():
    parser = Parser(json_grammar(), search="earley")
    sentences = [json_tokens(size) for size in range(10, 400, 10)]
    assert answers(parser.parse_many(sentences, threads=3)) == answers(map(parser.parse, sentences))


def test_nltk_takes_long_input():
    nltk = pytest.importorskip("nltk")
    from fastpcfg.nltk import EarleyChartParser

    grammar = nltk.CFG.fromstring(ARITHMETIC["left"])
    tokens = list("n*n")
    for _ in range(10):
        tokens = ["(", *tokens, "+", *tokens, ")"]
    (tree,) = EarleyChartParser(grammar).parse(tokens)
    assert tree.leaves() == tokens
