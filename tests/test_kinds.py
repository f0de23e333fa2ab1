"""Holds every kind of model to what it declares, by its answers."""

import math
from collections import Counter
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pytest
from every_kind import KINDS, TRAINED_KINDS, TREES, model_of, sentences_for

from fastpcfg import Lattice, Parser, Sentence, limits
from fastpcfg.errors import LimitError, UnsupportedError
from fastpcfg.exact.searches.table import SEARCHES
from fastpcfg.models import kinds
from fastpcfg.parsing import Answer

# Their counts and sums are over derivations, of which a tree may have several.
BY_DERIVATIONS = {"tig", "lexicalized"}
# Options that change the best tree, where a search has them.
SETTINGS = {
    "k": 1,
    "breadth": 0.3,
    "generative": True,
    "prune": True,
    "width": 1,
    "threshold": 0,
    "patience": 1,
}
SETTINGS["span_scores"] = lambda _, brackets: 3.0 * (brackets.end - brackets.start == 2)
AMBIGUOUS = min((tree.leaves() for tree in TREES if str(tree).count("(PP ") == 2), key=len)


def words_for(kind):
    return sentences_for(kind)[1] if kind in ("grammar", "tag") else AMBIGUOUS


def answering(*answers):
    return [
        kind for kind in KINDS if kind not in ("reranked", "tag") and kinds.KINDS[kind].answers >= {*answers}
    ]


def unpruned(kind):
    """A parser whose chart and whose best tree come from one set of trees, and each tree's share of it."""
    model = model_of(kind)
    parser = Parser(model, **({"breadth": 1.4} if "breadth" in model.option_types() else {}))
    chart = parser.chart(words_for(kind))
    parses = list(islice(chart.kbest(), 3000))
    weights = np.exp([parse.logprob - parses[0].logprob for parse in parses])
    return parser, chart, parses, weights / weights.sum()


def raising(parse):
    if parse.error and " cannot " in parse.error:
        raise UnsupportedError(parse.error)
    return parse.tree


def all_rules(parser):
    model = getattr(parser.model, "base", parser.model)
    return range(len(model.grammar.lhs)) if hasattr(model, "grammar") else ()


CALLS = {
    Answer.TAGS: lambda p, words: raising(p.parse(words, tags=[None] * len(words))),
    Answer.ALTERNATIVES: lambda p, words: raising(p.parse([{word: 0.5} for word in words])),
    Answer.SPANS: lambda p, words: raising(p.parse(words, require=[(0, len(words))])),
    Answer.LATTICES: lambda p, words: p.parse(Lattice((at, at + 1, w) for at, w in enumerate(words))).tree,
    Answer.KBEST: lambda p, words: next(p.chart(words).kbest()).tree,
    Answer.MARGINALS: lambda p, words: p.chart(words).span_posteriors()[0, -1] > 0.999,
    Answer.TAG_POSTERIORS: lambda p, words: p.chart(words).tag_marginals().max() > 0,
    Answer.SENTENCE_PROBABILITY: lambda p, words: (
        p.logprobs([words])[0] == pytest.approx(p.chart(words).logprob)
    ),
    Answer.COUNT: lambda p, words: p.chart(words).count() >= 1,
    Answer.SAMPLE: lambda p, words: p.chart(words).sample(seed=0)[0].tree.leaves() == words,
    Answer.ENTROPY: lambda p, words: p.chart(words).entropy() >= 0,
    Answer.RULE_COUNTS: lambda p, words: min(p.chart(words).expected_counts().values()) > 0,
    Answer.RULE_MARGINALS: lambda p, words: p.chart(words).rule_marginals(all_rules(p))[0, -1] > 0.999,
    Answer.WORD_POSTERIORS: lambda p, words: p.chart(words).word_posteriors()[0] == {words[0]: 1},
    Answer.TREE_PROBABILITY: lambda p, words: -math.inf < p.model.tree_logprob(p.parse(words).tree) < 0,
    Answer.PREFIXES: lambda p, words: (
        -sum(p.surprisal(words)) * math.log(2) + p.language_model.log_partition
        == pytest.approx(p.chart(words).logprob, abs=0.1)
    ),
}


@pytest.mark.parametrize("answer", Answer)
@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_answers_what_it_declares_and_refuses_the_rest(kind, answer):
    parser, words = Parser(model_of(kind)), words_for(kind)
    if answer not in parser.model.answers:
        with pytest.raises(UnsupportedError, match=f"cannot {answer.value}; a .*markov model"):
            CALLS[answer](parser, words)
    elif answer in (Answer.TAGS, Answer.ALTERNATIVES, Answer.SPANS, Answer.LATTICES, Answer.KBEST):
        assert CALLS[answer](parser, words).leaves() == words
    else:
        assert CALLS[answer](parser, words)


@pytest.mark.parametrize("kind", [*answering(Answer.KBEST), "reranked"])
def test_the_best_parse_leads_every_list_under_every_option(kind):
    model, sentences = model_of(kind), [*sentences_for(kind), words_for(kind)]
    for search in model.searches:
        for options in [
            {},
            *({name: SETTINGS[name]} for name in model.option_types(search) if name in SETTINGS),
        ]:
            parser = Parser(model, search, **options)
            for words, listed in zip(sentences, parser.kbest_many(sentences, 4)):
                best, charted = parser.parse(words), list(islice(parser.chart(words).kbest(), 4))
                for parses in [listed, charted] if best.logprob > -math.inf else [listed]:
                    assert (parses[0].tree, parses[0].logprob) == (best.tree, pytest.approx(best.logprob))
                    assert len({parse.tree for parse in parses}) == len(parses)
                    assert all(a.logprob >= b.logprob - 1e-9 for a, b in pairwise(parses))


@pytest.mark.parametrize("kind", sorted(set(answering(Answer.MARGINALS)) - BY_DERIVATIONS))
def test_sums_agree_with_the_enumerated_trees(kind):
    _, chart, parses, shares = unpruned(kind)
    marginals, spans = np.zeros_like(chart.marginals()), np.zeros_like(chart.span_posteriors())
    for parse, share in zip(parses, shares):
        for label, start, end in parse.tree.spans():
            marginals[start, end, chart.labels.index(label)] += share
        for start, end in {span[1:] for span in parse.tree.spans()}:
            spans[start, end] += share
    assert len(parses) > 1
    assert min(chart.count(), 3000) == len(parses)
    assert chart.marginals() == pytest.approx(marginals, abs=0.01)
    assert chart.span_posteriors() == pytest.approx(spans, abs=0.01)
    assert chart.entropy() == pytest.approx(-shares @ np.log(shares), abs=0.05)
    drawn = Counter(parse.tree for parse in chart.sample(2000, seed=1))
    assert [drawn[parse.tree] / 2000 for parse in parses[:3]] == pytest.approx(shares[:3], abs=0.04)


@pytest.mark.parametrize("kind", sorted(BY_DERIVATIONS))
def test_sums_over_derivations_agree_with_samples(kind):
    _, chart, parses, _ = unpruned(kind)
    drawn = chart.sample(2000, seed=1)
    for span, count in Counter(span for parse in drawn for span in parse.tree.spans()).items():
        assert chart.marginal(*span) == pytest.approx(count / 2000, abs=0.05)
    assert chart.count() >= len(parses)
    assert chart.entropy() == pytest.approx(chart.logprob - np.mean([p.logprob for p in drawn]), abs=0.15)


@pytest.mark.parametrize("kind", [*answering(Answer.SPANS), "reranked"])
def test_constraints_hold_and_fail_with_the_same_message(kind):
    parser, words = Parser(model_of(kind)), words_for(kind)
    first, *others = (set(parse.tree.spans()) for parse in islice(parser.chart(words).kbest(), 20))
    rival = next(spans for spans in others if spans - first and first - spans)
    wanted, unwanted = (
        max(spans, key=lambda s: (s[2] - s[1], s)) for spans in (rival - first, first - rival)
    )
    sentence = Sentence(words, require=[wanted], forbid=[unwanted])
    chart = parser.chart(sentence)
    for parse in [parser.parse(sentence), *islice(chart.kbest(), 10), *chart.sample(10, seed=0)]:
        assert wanted in parse.tree.spans() and unwanted not in parse.tree.spans()
    assert (chart.marginal(*wanted), chart.marginal(*unwanted)) == (pytest.approx(1, abs=0.02), 0)

    for spans, message in [
        ({"require": [(0, 2), (1, 3)]}, "the required spans (0, 2) and (1, 3) cross"),
        ({"require": [wanted], "forbid": [wanted]}, "no tree of the sentence fits the given spans"),
    ]:
        failed = parser.chart(words, **spans)
        assert (parser.parse(words, **spans).error, failed.error, failed.count()) == (message, message, 0)
    unknown = parser.parse(words, forbid=[("Q", 0, 2)])
    assert unknown.error == "the span ('Q', 0, 2) has a label that the model lacks"


@pytest.mark.parametrize("kind", KINDS)
def test_past_a_limit_nothing_passes_for_an_answer(kind, monkeypatch):
    parser, short = Parser(model_of(kind)), words_for(kind)
    monkeypatch.setattr(limits, "LATENT_CHART_TOKENS", 20)
    long = short * (4 if hasattr(parser.model, "coarse") else 40 if kind == "lexicalized" else 2000)
    if kind == "grammar":
        monkeypatch.setattr(limits, "LINEAR_TOKENS", limits.SENTENCE_TOKENS)
    chart = parser.chart(long)
    assert "limit" in chart.error and math.isnan(chart.logprob)
    for call in (
        "count",
        "entropy",
        "kbest",
        "marginals",
        "mbr",
        "sample",
        "span_posteriors",
        "tag_posteriors",
    ):
        with pytest.raises((LimitError, UnsupportedError)):
            getattr(chart, call)()
    if Answer.SENTENCE_PROBABILITY in parser.model.answers:
        with pytest.warns(UserWarning, match="index 1 gets NaN"):
            before, refused, after = parser.logprobs([short, long, short])
        assert math.isnan(refused) and before == after == pytest.approx(parser.chart(short).logprob)
    if len(long) > limits.SENTENCE_TOKENS:
        assert math.isnan(parser.parse(long).logprob)


ROWS = {
    "Given tags": Answer.TAGS,
    "Alternative words": Answer.ALTERNATIVES,
    "`require`, `forbid`, `brackets`": Answer.SPANS,
    "Lattices": Answer.LATTICES,
    "`chart.kbest`": Answer.KBEST,
    "`chart.marginal`, `mbr`": Answer.MARGINALS,
    "`chart.tag_posteriors`": Answer.TAG_POSTERIORS,
    "`chart.logprob`, `logprobs`": Answer.SENTENCE_PROBABILITY,
    "`chart.count`": Answer.COUNT,
    "`chart.sample`": Answer.SAMPLE,
    "`chart.entropy`": Answer.ENTROPY,
    "`expected_counts`": Answer.RULE_COUNTS,
    "`chart.rule_marginals`": Answer.RULE_MARGINALS,
    "`chart.word_posteriors`": Answer.WORD_POSTERIORS,
    "`score --trees`": Answer.TREE_PROBABILITY,
    "`surprisal`": Answer.PREFIXES,
}


@pytest.mark.parametrize("name", ["grammar", *TRAINED_KINDS])
def test_the_docs_say_what_the_kind_declares(name):
    page = (Path(__file__).parents[1] / "docs" / "models.md").read_text("utf-8")
    lines = page[page.index("| Call |") :].split("\n\n")[0].splitlines()
    header, _, *rows = (line.strip("| ").split(" | ") for line in lines)
    column, kind = [title.strip("`") for title in header].index(name), kinds.KINDS[name]
    declared = {
        "`parse`, `parse_many`": True,
        **{row: answer in kind.answers for row, answer in ROWS.items()},
        **{f"Search `{search}`": search in kind.searches for search in SEARCHES},
    }
    assert {row[0]: row[column] == "yes" for row in rows} == declared
