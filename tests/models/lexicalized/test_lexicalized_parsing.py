import math
import pickle
import random
from itertools import islice, product

import numpy as np
import pytest
from toy_treebank import odd_trees, toy_trees

import fastpcfg
from fastpcfg import Sentence, Tree, limits
from fastpcfg.errors import FastpcfgError, GrammarError, ModelError, UnsupportedError
from fastpcfg.models.lexicalized import decoder as lexicalized
from fastpcfg.trees.heads import HeadRules

TAGS = {"x": "a", "y": "b", "z": "ab"}
SENTENCES = ["z", "xz", "zyx", "yzz", "xyxy", "yxzy"]


def sequences(words, least):
    """Every row of at least `least` subtrees over the words."""
    if least < 2:
        yield from ([tree] for tree in subtrees(words))
    for cut in range(1, len(words)):
        for first, rest in product(subtrees(words[:cut]), sequences(words[cut:], 1)):
            yield [first, *rest]


def subtrees(words):
    tags = [Tree(tag, [words]) for tag in TAGS.get(words, "")]
    return tags + [Tree("A", row) for row in [*([tag] for tag in tags), *sequences(words, 2)]]


def all_trees(words):
    return [Tree("ROOT", [tree]) for tree in subtrees(words)]


@pytest.fixture(scope="module")
def tiny():
    """Trained on so many shapes that its search may try every one of `all_trees`."""
    generator = random.Random(0)
    pools = [all_trees("".join(generator.choices("xyz", k=size))) for size in [1] * 12 + [2, 3, 4] * 8]
    trees = [generator.choice(pool) for pool in pools for _ in range(50)]
    trees += [Tree.from_string("(ROOT (A (b y) (a x) (a z) (a x) (b y)))")] * 5
    return fastpcfg.train(trees, "lexicalized", heads=HeadRules("A right a A"))


@pytest.fixture(scope="module")
def ranked(tiny):
    scored = {words: [(tiny.tree_logprob(tree), tree) for tree in all_trees(words)] for words in SENTENCES}
    return {words: sorted(pairs, key=lambda pair: -pair[0]) for words, pairs in scored.items()}


@pytest.fixture(scope="module")
def toy():
    return fastpcfg.train(toy_trees(300), "lexicalized", heads=HeadRules("S left VP\nNP left NP N NAME"))


@pytest.mark.parametrize("words", SENTENCES)
def test_the_unpruned_search_against_brute_force(tiny, ranked, words):
    parses = list(islice(tiny.decoder(breadth=math.inf).chart(Sentence(list(words))).kbest(), 40))
    assert [parse.logprob for parse in parses] == pytest.approx([score for score, _ in ranked[words][:40]])
    assert [parse.logprob for parse in parses] == pytest.approx([tiny.tree_logprob(p.tree) for p in parses])
    assert len({parse.tree for parse in parses}) == len(parses)
    assert fastpcfg.Parser(tiny, breadth=math.inf).parse(list(words)).tree == parses[0].tree


def test_sums_against_brute_force():
    """With heads on the left, the search has one derivation for each tree."""
    trees = all_trees("zzzz")[::7] + all_trees("xyz") + all_trees("zx") + all_trees("z")
    model = fastpcfg.train(trees, "lexicalized", heads="left")
    weights = {tree: math.exp(model.tree_logprob(tree)) for tree in all_trees("zzz")}
    chart, total = model.decoder(breadth=math.inf).chart(Sentence(list("zzz"))), sum(weights.values())
    assert chart.logprob == pytest.approx(math.log(total))
    expected = np.zeros_like(chart.marginals())
    for tree, weight in weights.items():
        for label, start, end in tree.spans():
            expected[start, end, chart.labels.index(label)] += weight / total
    assert chart.marginals() == pytest.approx(expected)
    assert chart.tag_posteriors()[1]["a"] == pytest.approx(chart.marginal("a", 1, 2))


def phrases(tree):
    return [span for span in tree.spans() if span[0] not in "ab"]


def crosses(tree, start, end):
    return any(i < start < j < end or start < i < end < j for _, i, j in tree.spans())


@pytest.mark.parametrize(
    ("given", "fits"),
    [
        ({"require": [(1, 3)]}, lambda tree: ("A", 1, 3) in phrases(tree)),
        ({"require": [("A", 2, 3), (0, 3)]}, lambda tree: {("A", 2, 3), ("A", 0, 3)} <= set(phrases(tree))),
        ({"require": [("b", 2, 3)]}, lambda tree: tree.pos()[2][1] == "b"),
        ({"forbid": [(0, 1), ("A", 1, 4)]}, lambda tree: not {("A", 0, 1), ("A", 1, 4)} & set(phrases(tree))),
        ({"brackets": [(1, 3), (0, 2)]}, lambda tree: not (crosses(tree, 1, 3) or crosses(tree, 0, 2))),
        ({"tags": [None, None, "a", None]}, lambda tree: tree.pos()[2][1] == "a"),
    ],
)
def test_constraints_against_brute_force(tiny, ranked, given, fits):
    sentence, best = Sentence(list("yxzy"), **given), next(s for s, tree in ranked["yxzy"] if fits(tree))
    assert fastpcfg.Parser(tiny, breadth=math.inf).parse(sentence).logprob == pytest.approx(best)
    for breadth in 0.01, 1:
        parse = fastpcfg.Parser(tiny, breadth=breadth).parse(sentence)
        assert fits(parse.tree)
        assert parse.logprob == pytest.approx(tiny.tree_logprob(parse.tree))
    assert all(fits(parse.tree) for parse in islice(fastpcfg.Parser(tiny).chart(sentence).kbest(), 20))


@pytest.mark.parametrize("breadth", [0.01, math.inf])
def test_weights_of_words_and_tags_multiply(tiny, breadth):
    parser = fastpcfg.Parser(tiny, breadth=breadth)
    parse = parser.parse([{"x": 1e-9, "y": 0.5}, "z"], tags=[None, {"a": 0.25, "b": 1e-9}])
    assert parse.tree.pos() == [("y", "b"), ("z", "a")] and parse.tokens == ["y", "z"]
    unspelled = tiny.tree_logprob(parse.tree) - tiny.guide.word_classes.spelling_logprob(parse.tokens)
    assert parse.logprob == pytest.approx(unspelled + math.log(0.125))


def test_a_tag_that_the_word_never_had(toy):
    parse = fastpcfg.Parser(toy).parse(["the", "the", "kized"], tags=[None, "N", None])
    assert str(parse.tree) == "(ROOT (S (NP (D the) (N the)) (VP (V kized))))" and parse.logprob > -math.inf


def test_what_cannot_be_done_is_said(toy):
    parser, words = fastpcfg.Parser(toy), ["the", "ktion", "kized"]
    assert "lacks" in parser.parse(words, require=[("XP", 0, 2)]).error
    assert "cross" in parser.parse(words, require=[(0, 2), (1, 3)]).error
    assert "no tree" in parser.parse(words, require=[(0, 2)], forbid=[(0, 2)]).error
    assert "not a tag" in parser.parse(words, tags=["NP", None, None]).error
    assert parser.chart(Sentence(words, require=[("PP", 0, 3)])).error
    with pytest.raises(UnsupportedError, match="markov"):
        parser.parse(fastpcfg.Lattice([(0, 1, "the")]))
    for options in {"breadth": 0}, {"breadth": math.nan}, {"width": 3}:
        with pytest.raises(FastpcfgError, match="breadth"):
            fastpcfg.Parser(toy, **options)


@pytest.mark.parametrize(
    "text",
    ["(S (V kized))", "(ROOT (XP (V kized)))", "(ROOT (S kized))", "(ROOT (N the))", "(ROOT)", "(V kized)"],
)
def test_trees_that_the_model_cannot_generate(toy, text):
    assert toy.tree_logprob(Tree.from_string(text)) == -math.inf


def test_any_sentence_has_a_tree(toy):
    parser, tagged = fastpcfg.Parser(toy), fastpcfg.Parser(fastpcfg.train(odd_trees(60), "lexicalized"))
    for words in ["in"] * 7, ["", "New York", "🙂", "("], [","], ["x", "y", "q"] * 4:
        for parse in parser.parse(words), tagged.parse(words):
            assert parse.tree.leaves() == words and parse.error is None


def test_widening_finds_what_a_narrow_search_misses(toy, monkeypatch):
    words = "the ktion kized a ktion in the ktion with a ktion in a ktion"
    sentence, decoder = Sentence(words.split()), toy.decoder(breadth=0.001)
    monkeypatch.setattr(lexicalized, "WIDENING", (1,))
    assert decoder.derive(sentence, decoder._kernel(1)) is None
    monkeypatch.setattr(lexicalized, "WIDENING", (1, 2000))
    assert decoder.derive(sentence, decoder._kernel(1)) is not None


def test_a_long_sentence_has_the_guides_tree_and_no_chart(toy, monkeypatch):
    monkeypatch.setattr(limits, "LEXICALIZED_CHART_TOKENS", 2)
    words, parser = toy_trees(1, seed=5)[0].leaves(), fastpcfg.Parser(toy)
    assert parser.parse(words).tree == fastpcfg.Parser(toy.guide.model).parse(words).tree
    assert "past the limit of 2" in parser.chart(words).error


def test_past_the_limit_of_steps_the_tree_is_the_guides(toy, monkeypatch):
    monkeypatch.setattr(lexicalized, "MAX_STEPS", 2)
    words = toy_trees(1, seed=5)[0].leaves()
    chart, tree = fastpcfg.Parser(toy).chart(words), fastpcfg.Parser(toy.guide.model).parse(words).tree
    assert [parse.tree for parse in chart.kbest()] == [tree] == [chart.mbr()]
    assert chart.logprob == pytest.approx(toy.tree_logprob(tree))


def test_derivations_with_other_heads_are_scored_anew(toy):
    other = type(toy)(HeadRules("* right"), toy.guide, toy.lexicon, toy.distributions)
    words = "the ktion kized a ktion in the ktion with a ktion"
    parses = list(fastpcfg.Parser(other).chart(words.split()).kbest())
    scores = [other.tree_logprob(parse.tree) for parse in parses]
    assert len(parses) > 1 and scores == sorted(scores, reverse=True)
    assert [parse.logprob for parse in parses] == pytest.approx(scores)


def test_threads_files_and_pickles_give_the_same_parses(toy, tmp_path):
    gold = toy_trees(60, seed=1)
    sentences, parser = [tree.leaves() for tree in gold], fastpcfg.Parser(toy)
    parses = [parser.parse(words) for words in sentences]
    assert sum(parse.tree == tree for parse, tree in zip(parses, gold)) > 35
    assert all(total >= parse.logprob - 1e-9 for total, parse in zip(parser.logprobs(sentences), parses))
    toy.save(tmp_path / "m")
    for other in fastpcfg.load(tmp_path / "m"), pickle.loads(pickle.dumps(parser)):
        assert list(other.parse_many(sentences, threads=4)) == parses


def test_a_damaged_archive_is_refused_or_harmless(toy):
    generator, words = random.Random(0), toy_trees(1)[0].leaves()
    refused = 0
    for name, array in toy.to_archive().arrays.items():
        for value in -3, 0, 1, 9, 1 << 20, None:
            archive, changed = toy.to_archive(), array.copy()
            if value is not None:
                changed.flat[generator.randrange(array.size)] = np.array(value).astype(array.dtype)
            archive.arrays[name] = changed[:-1] if value is None else changed
            try:
                parse = fastpcfg.Parser(type(toy).from_archive(archive)).parse(words)
            except (ModelError, GrammarError):
                refused += 1
            else:
                assert parse.error or parse.tree.leaves() == words
    assert refused > 60
