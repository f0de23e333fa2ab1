import math
import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from brute_force import all_sentences, all_trees, best_weight, random_grammar, total_weight
from examples import CATALAN, FAINT, KITCHEN
from one_kernel import KERNELS, parser_on

from fastpcfg import FastpcfgError, Grammar, Parser, Sentence

SENTENCE = ["cooks", "fry", "rice", "in", "pans"]
FINITE = ["long", "mixed", "unary", "empty", "heavy", "duplicates"]


@pytest.fixture(params=KERNELS)
def parser(request):
    return lambda text: parser_on(request.param, Grammar.from_string(text))


def weights(parses, count=None):
    return [math.exp(parse.logprob) for parse in islice(parses, count)]


def test_kitchen(parser):
    chart = parser(KITCHEN).chart(SENTENCE)
    assert math.exp(chart.logprob) == pytest.approx(0.00432, rel=1e-13)
    assert (chart.count(), chart.error) == (2, None)
    assert weights(chart.kbest()) == pytest.approx([0.00288, 0.00144])
    assert (chart.marginal("NP", 2, 5), chart.marginal("VP", 1, 3)) == pytest.approx((1 / 3, 2 / 3))
    assert chart.tag_posteriors()[1:4] == [{"V": pytest.approx(1)}, {"NP": pytest.approx(1)}, {}]
    assert chart.entropy() == pytest.approx(math.log(3) - 2 / 3 * math.log(2))
    assert chart.mbr() == chart.mbr(labelled=False) == next(chart.kbest()).tree
    assert str(chart.mbr(0.9)) == "(S (NP cooks) (VP (V fry) (NP rice) (PP in (NP pans))))"
    assert "0.67" in chart.draw()


@pytest.mark.parametrize("words", ["cooks fry", "cooks fry tofu", ""])
def test_a_chart_without_trees_is_empty(parser, words):
    chart = parser(KITCHEN).chart(words.split())
    assert chart.error == parser(KITCHEN).parse(words.split()).error
    assert (chart.logprob, chart.count(), chart.mbr(), chart.entropy()) == (-math.inf, 0, None, 0)
    assert list(chart.kbest()) == chart.sample(3) == list(chart.expected_counts()) == []
    assert not chart.marginals().any()


def test_sums_beyond_the_range_of_a_float(parser):
    chart = parser(FAINT).chart(["a"] * 100 + ["y"])
    assert chart.logprob == pytest.approx(-2620.212964, abs=1e-6)
    assert (chart.marginal("B", 0, 100), chart.marginal("A", 0, 100)) == pytest.approx((1, 0))
    assert parser(FAINT).logprobs([["a", "x"], chart.tokens, ["b", "y"]])[1] == chart.logprob


@pytest.mark.parametrize("join", [1e-5, 0.3, 1e4])
def test_long_sums_against_catalan_numbers(parser, join):
    chart = parser(f"%weighted\nS -> S S [{join}] | 'a' [.7]").chart(["a"] * 200)
    trees = math.comb(398, 199) // 200
    assert chart.logprob == pytest.approx(math.log(trees) + 199 * math.log(join) + 200 * math.log(0.7))
    assert sorted(chart.expected_counts().values()) == pytest.approx([199, 200])


def test_catalan(parser):
    assert parser(CATALAN).chart(["a"] * 14).count() == 742_900
    chart = parser(CATALAN).chart(["a"] * 40)
    assert chart.count() == 680425371729975800390
    assert len({parse.tree for parse in islice(chart.kbest(), 1000)}) == 1000


def test_cycles(parser):
    chart = parser("S -> A [.5] | 'a' [.5]\nA -> S [.5] | 'a' [.5]").chart(["a"])
    assert (chart.logprob, chart.count()) == (pytest.approx(0, abs=1e-14), math.inf)
    assert weights(chart.kbest(), 4) == pytest.approx([0.5, 0.25, 0.125, 0.0625])
    assert (chart.marginal("S", 0, 1), chart.marginal("A", 0, 1)) == pytest.approx((4 / 3, 2 / 3))
    assert chart.span_posteriors()[0, 1] == pytest.approx(1)


def test_a_divergent_sum_is_an_error_only_of_the_calls_that_need_it(parser):
    looping = parser("S -> L | 'b'\nL -> L | 'a'")
    chart = looping.chart(["a"])
    assert (chart.count(), chart.error) == (math.inf, None)
    assert [str(parse.tree) for parse in islice(chart.kbest(), 2)] == ["(S (L a))", "(S (L (L a)))"]
    for call in (
        lambda: chart.logprob,
        chart.marginals,
        chart.expected_counts,
        lambda: looping.logprobs([["a"]]),
    ):
        with pytest.raises(FastpcfgError, match=r"diverges.* L "):
            call()
    assert (looping.logprobs([["b"]]), looping.chart(["b"]).count()) == ([0], 1)


def test_a_large_count_with_empty_rules(parser):
    chart = parser("S -> S S | 'a' E\nE -> F | G | F G\nF ->\nG ->").chart(["a"] * 30)
    assert chart.count() == math.comb(58, 29) // 30 * 3**30


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(60))
def test_totals_against_brute_force(kernel, seed):
    grammar, sentences = random_grammar(seed), all_sentences(4, min_length=0)[::3]
    expected = [total_weight(grammar, tokens) for tokens in sentences]
    assert np.exp(parser_on(kernel, grammar).logprobs(sentences)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("seed", range(60))
def test_everything_against_enumeration(seed):
    rng = random.Random(seed)
    grammar = random_grammar(seed, [shape for shape in FINITE if rng.random() < 0.6])
    tokens = rng.choices("ab", k=2 if 0 in np.diff(grammar.offsets) else 4)
    trees = all_trees(grammar, tokens)
    total = sum(weight for weight, _ in trees)
    nodes, spans = Counter(), Counter()
    for weight, tree in trees:
        for span in tree.spans():
            nodes[span] += weight / total
        spans.update(dict.fromkeys({span[1:] for span in tree.spans() if span[1] < span[2]}, weight / total))
    for kernel in KERNELS:
        chart = parser_on(kernel, grammar).chart(tokens)
        assert chart.count() == len(trees)
        ranked = list(chart.kbest())
        assert weights(ranked) == pytest.approx([weight for weight, _ in trees], rel=1e-9)
        assert {parse.tree for parse in ranked} == {tree for _, tree in trees}
        assert {span: chart.marginal(*span) for span in nodes} == pytest.approx(dict(nodes))
        assert chart.marginals().sum() == pytest.approx(nodes.total())
        assert chart.entropy() == pytest.approx(
            -sum(w / total * math.log(w / total) for w, _ in trees), abs=1e-9
        )
        assert {span: chart.span_posteriors()[span] for span in spans} == pytest.approx(dict(spans))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(25))
def test_kbest_with_cycles(kernel, seed):
    grammar, tokens = random_grammar(seed, ["cycles", "mixed", "empty"][: 2 + seed % 2]), ["a", "b"]
    expected = [weight for weight, _ in all_trees(grammar, tokens, best_weight(grammar, tokens) / 30)]
    ranked = list(islice(parser_on(kernel, grammar).chart(tokens).kbest(), len(expected)))
    assert weights(ranked) == pytest.approx(expected, rel=1e-8)
    assert len({parse.tree for parse in ranked}) == len(ranked)


@pytest.mark.parametrize("seed", range(40))
def test_expected_counts_against_finite_differences(seed):
    grammar, tokens = (
        random_grammar(seed),
        random.Random(seed).choices("ab", k=seed % 5 + 9 * (seed % 8 == 0)),
    )
    if Parser(grammar).chart(tokens).error:
        return
    slopes = {}
    for index, rule in enumerate(grammar.rules):
        nudge = np.exp(1e-5 * (np.arange(len(grammar.rules)) == index))
        up, down = (
            parser_on("cells", grammar.with_weights(grammar.weights * by)).chart(tokens)
            for by in (nudge, 1 / nudge)
        )
        slopes[rule] = (up.logprob - down.logprob) / 2e-5
    for kernel in KERNELS:
        chart = parser_on(kernel, grammar).chart(tokens)
        counts = chart.expected_counts()
        assert {rule: counts.get(rule, 0) for rule in slopes} == pytest.approx(slopes, abs=1e-5)
        by_label = [
            sum(count for rule, count in counts.items() if rule.lhs == label) for label in chart.labels
        ]
        assert chart.marginals().sum(axis=(0, 1)) == pytest.approx(by_label)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(8))
def test_sampled_frequencies(kernel, seed):
    grammar, tokens = random_grammar(seed, ["cycles", "empty", "long", "mixed"]), ["a", "b"]
    chart = parser_on(kernel, grammar).chart(tokens)
    drawn = chart.sample(3000, seed=1)
    assert drawn[:5] == chart.sample(5, seed=1)
    counts = Counter(parse.tree for parse in drawn)
    for parse in islice(chart.kbest(), 4):
        assert counts[parse.tree] / 3000 == pytest.approx(math.exp(parse.logprob - chart.logprob), abs=0.035)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(20))
def test_brackets_against_enumeration(kernel, seed):
    grammar, tokens = (
        random_grammar(seed, ["long", "unary"][seed % 2 :]),
        random.Random(seed).choices("ab", k=4),
    )
    fitting = [
        w
        for w, tree in all_trees(grammar, tokens)
        if not {span[1:] for span in tree.spans()} & {(0, 2), (2, 4)}
    ]
    chart = parser_on(kernel, grammar).chart(Sentence(tokens, brackets=[(1, 3)]))
    assert (math.exp(chart.logprob), chart.count()) == (pytest.approx(sum(fitting)), len(fitting))
    assert weights(chart.kbest()) == pytest.approx(fitting)
    assert chart.marginals()[0, 2].sum() == 0
    assert sum(map(sum, map(dict.values, chart.tag_posteriors()))) == pytest.approx(4 * bool(fitting))


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("seed", range(8))
def test_minimum_risk_against_all_bracketings(seed, threshold):
    chart = Parser(random_grammar(seed, ["unary"])).chart(random.Random(seed).choices("ab", k=6))
    if chart.error:
        return
    gain = np.maximum(chart.marginals() - threshold, 0).sum(axis=2)

    def best(start, end):
        return gain[start, end] + max(
            (best(start, k) + best(k, end) for k in range(start + 1, end)), default=0
        )

    assert sum(chart.marginal(*span) - threshold for span in chart.mbr(threshold).spans()) == pytest.approx(
        best(0, 6)
    )


def test_commandtalk_counts(data):
    folder = data / "grammars" / "commandtalk"
    parser = Parser(Grammar.load(folder / "commandtalk.cfg", encoding="latin-1"))
    lines = (folder / "commandtalk_sentences.txt").read_text("latin-1").splitlines()
    cases = [line.split(":") for line in lines if line[:1].isdigit()]
    assert len(cases) == 162
    assert [parser.chart(words.split()).count() for _, words in cases] == [int(count) for count, _ in cases]


def test_kernels_agree_on_a_treebank_grammar(data):
    grammar = Grammar.load(data / "grammars" / "masc" / "h0v1.rules")
    tokens = (data / "grammars" / "masc" / "test40.sents").read_text("utf-8").split("\n")[0].split()
    dense, sparse = (parser_on(kernel, grammar).chart(tokens) for kernel in KERNELS)
    np.testing.assert_allclose(dense.marginals(), sparse.marginals(), atol=1e-10)
    assert [p.tree for p in islice(dense.kbest(), 200)] == [p.tree for p in islice(sparse.kbest(), 200)]


@pytest.mark.parametrize("seed", range(6))
def test_flat_rules_that_share_their_beginnings(seed):
    rng = random.Random(seed)
    sides = {"'a'", "'b'", *(" ".join(rng.choices(["S", "'a'"], k=rng.randint(3, 5))) for _ in range(25))}
    text = "S -> " + " | ".join(
        f"{side} [{rng.uniform(1, 2) + 20 * (len(side) == 3)}]" for side in sorted(sides)
    )
    grammar, tokens = Grammar.from_string(text, weighted=True).normalized(), [*"aaa", *rng.choices("ab", k=3)]
    trees, counts = all_trees(grammar, tokens), Counter()
    total = sum(weight for weight, _ in trees)
    for weight, tree in trees:
        for node in tree.subtrees():
            counts[len(node.children)] += weight / total
    for kernel in KERNELS:
        chart, found = parser_on(kernel, grammar).chart(tokens), Counter()
        assert weights(chart.kbest()) == pytest.approx([weight for weight, _ in trees])
        assert (chart.count(), math.exp(chart.logprob)) == (len(trees), pytest.approx(total))
        for rule, count in chart.expected_counts().items():
            found[len(rule.rhs)] += count
        assert dict(found) == pytest.approx(dict(counts))
    scale = Parser(grammar.renormalized())
    assert sum(scale.surprisal(tokens)) * math.log(2) == pytest.approx(-scale.chart(tokens).logprob)
    assert Parser(grammar.chomsky_normal_form()).chart(tokens).logprob == pytest.approx(math.log(total))
