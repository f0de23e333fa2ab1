import math
import pickle
import random
from itertools import islice

import numpy as np
import pytest
from latent_models import BruteForce, odd_model, tiny_model, toy_model
from toy_treebank import toy_trees

from fastpcfg import limits
from fastpcfg.errors import FastpcfgError, LimitError, ModelError
from fastpcfg.models.latent.model import LatentModel
from fastpcfg.parser import Parser
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import Tree

TOKENS = ["b", "a", "a", "b"]


def all_parses(sentence, **options):
    return tiny_model().kbest([sentence], 10**6, math.inf, **options)[0]


def phrases(tree):
    return [span for node, span in zip(tree.subtrees(), tree.spans()) if isinstance(node.children[0], Tree)]


def test_kbest_lists_every_tree_once_in_order():
    parses = all_parses(Sentence(TOKENS))
    assert sorted(str(parse.tree) for parse in parses) == sorted(
        str(tree) for tree, _ in BruteForce(tiny_model()).trees(TOKENS)
    )
    assert len(parses) > 50
    assert sum(math.exp(parse.logprob) for parse in parses) == pytest.approx(1)
    assert (np.diff([parse.logprob for parse in parses]) <= 0).all()


@pytest.mark.parametrize("seed", range(40))
def test_spans_leave_just_the_trees_that_fit_them(seed):
    generator = random.Random(seed)

    def spans(labels):
        bounds = [sorted(generator.sample(range(5), 2)) for _ in range(generator.randint(0, 2))]
        return [(*generator.choice(labels), *bound) for bound in bounds]

    require, forbid, brackets = spans([(), ("S",), ("X",)]), spans([(), ("S",), ("Y",)]), spans([()])[:1]

    def fits(tree):
        labelled = tree.spans()
        return (
            all(span in labelled + [each[1:] for each in labelled] for span in require)
            and not any(span in labelled + [each[1:] for each in phrases(tree)] for span in forbid)
            and not any(i < a < j < b or a < i < b < j for _, i, j in labelled for a, b in brackets)
        )

    expected = {tree for tree, _ in BruteForce(tiny_model()).trees(TOKENS) if fits(tree)}
    parses = all_parses(Sentence(TOKENS, None, require, forbid, brackets))
    assert {parse.tree for parse in parses} == (expected or {None})
    assert expected or "spans" in parses[0].error


def test_span_scores_are_added_to_each_tree():
    def span_scores(sentences, brackets):
        is_s = np.array([label == "S" for label in tiny_model().labels])
        return is_s[brackets.symbol] * (brackets.end - brackets.start)

    plain = {parse.tree: parse.logprob for parse in all_parses(Sentence(TOKENS))}
    for parse in all_parses(Sentence(TOKENS), span_scores=span_scores):
        bonus = sum(end - start for label, start, end in parse.tree.spans() if label == "S")
        assert parse.logprob == pytest.approx(plain[parse.tree] + bonus)


def test_a_search_that_loses_every_tree_widens():
    gold = toy_trees(30, seed=1)
    parses = Parser(toy_model(), breadth=0.01).parse_many(tree.leaves() for tree in gold)
    assert all(toy_model().tree_logprob(parse.tree) > -math.inf for parse in parses)


def test_given_tags_are_kept_even_if_unlikely():
    parser, tokens = Parser(toy_model()), ["the", "kation", "bized", "Bob"]
    assert [tag for _, tag in parser.parse(tokens).tree.pos()] == ["D", "N", "V", "NAME"]
    tags = ["NAME", None, {"D": 1, "V": 0}, "N"]
    assert [tag for _, tag in parser.parse(tokens, tags).tree.pos()] == ["NAME", "V", "D", "N"]
    assert "'XYZ'" in parser.parse(tokens, ["XYZ", None, None, None]).error
    assert "label" in parser.parse(tokens, require=[("XYZ", 0, 2)]).error


def test_the_parse_has_the_alternative_that_wins():
    parser = Parser(toy_model())
    for alternatives, word in [
        ({"in": 2, "the": 1}, "the"),
        ({"a": 1, "the": 9}, "the"),
        ({"a": 9, "the": 1}, "a"),
    ]:
        parse = parser.parse([alternatives, "kation", "bized"])
        assert parse.tokens == parse.tree.leaves() == [word, "kation", "bized"]


@pytest.mark.parametrize("model", [toy_model, odd_model, tiny_model])
def test_any_tokens_get_a_tree(model):
    sentences = [["."], ["", " ", "New York", "🙂", "(", "\ud800"], [1, 2.5, ("x",)], [","] * 9, ["the"] * 40]
    for tokens, parse in zip(sentences, Parser(model()).parse_many(sentences)):
        assert parse.tree.leaves() == tokens
        assert parse.tree.label == "ROOT"


def test_a_sentence_past_the_chart_limit_is_parsed_in_pieces(monkeypatch):
    monkeypatch.setattr(limits, "LATENT_CHART_TOKENS", 5)
    parser, tokens = Parser(toy_model()), ["the", "kation", "bized", "."] * 4
    piece = parser.parse(tokens[:4]).tree.children
    assert parser.parse(tokens).tree == Tree("ROOT", piece * 4)
    assert "16 tokens" in parser.parse(tokens, require=[(0, 2)]).error
    with pytest.raises(LimitError):
        parser.chart(tokens).count()


def test_batches_threads_and_pickling_change_nothing():
    parser, sentences = Parser(toy_model()), [tree.leaves() for tree in toy_trees(60, seed=2)]
    expected = [parser.parse(tokens) for tokens in sentences]
    assert list(parser.parse_many(sentences, threads=3)) == expected
    assert list(pickle.loads(pickle.dumps(parser)).parse_many(sentences)) == expected


@pytest.mark.parametrize("options", [{"breadth": 0}, {"breadth": math.nan}, {"beam": 3}])
def test_bad_options_are_named(options):
    with pytest.raises(FastpcfgError, match=next(iter(options))):
        Parser(toy_model(), **options)


def test_a_spoilt_archive_is_refused_or_harmless():
    generator, refused = np.random.default_rng(0), 0
    for name, array in tiny_model().to_archive().arrays.items():
        spoilt = [array[:-1], array.astype(np.float64)]
        for value in (-2, 0, 3, 31, 127):
            spoilt.append(array.copy())
            spoilt[-1].flat[generator.integers(array.size)] = np.array(value).astype(array.dtype)
        for other in spoilt:
            archive = tiny_model().to_archive()
            archive.arrays[name] = other
            try:
                model = LatentModel.from_archive(archive)
            except ModelError:
                refused += 1
            else:
                assert Parser(model).parse(TOKENS).tree.leaves() == TOKENS
    assert refused > 100


def test_a_chart_that_is_too_large_narrows_the_search(monkeypatch):
    tokens = toy_trees(1, seed=4)[0].leaves()
    expected = Parser(toy_model()).parse(tokens).tree
    monkeypatch.setattr(limits, "CHART_BYTES", 150_000)
    assert Parser(toy_model(), breadth=math.inf).parse(tokens).tree == expected


def test_a_generative_search_ranks_as_the_first_grammar_alone():
    model, sentences = toy_model(), [tree.leaves() for tree in toy_trees(20, seed=6)]
    first = LatentModel(model.skeleton, model.lexicon, model.network, model.grammars[:1])
    whole, part = (list(Parser(each, generative=True).parse_many(sentences)) for each in (model, first))
    assert whole == part != list(Parser(first).parse_many(sentences))


def test_the_chart_agrees_with_its_trees():
    parser = Parser(toy_model())
    tokens = ["the", "kation", "bized", "a", "mation", "with", "the", "fation", "in", "Bob"]
    chart = parser.chart(tokens)
    parses = list(islice(chart.kbest(), 20))
    assert parses[0] == parser.parse(tokens)
    assert len({parse.tree for parse in parses}) == len(parses) > 2
    assert (np.diff([parse.logprob for parse in parses]) <= 0).all()
    total = np.logaddexp.reduce([parser.model.tree_logprob(parse.tree) for parse in parses])
    assert total - 1e-4 <= chart.logprob < total + 1
    assert chart.marginal("ROOT", 0, 10) == pytest.approx(1, abs=1e-5)
    assert 0.01 < chart.marginal("NP", 3, 8) < 0.99
    assert chart.tag_posteriors()[2]["V"] == chart.marginal("V", 2, 3) > 0.99
    assert chart.mbr().leaves() == tokens


def test_a_sentence_without_a_derivation_has_an_empty_chart():
    chart = Parser(toy_model()).chart(["the"])
    assert (chart.logprob, list(chart.kbest()), chart.marginals().sum()) == (-math.inf, [], 0)
    assert "no tree" in chart.error
