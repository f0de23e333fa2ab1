import json
import math
import pickle
import random

import pytest
from brute_force import SHAPES, WORDS, all_sentences, best_weight, random_grammar
from examples import FAINT, KITCHEN, KITCHEN_SENTENCE

from fastpcfg import FastpcfgError, Grammar, Parser, Sentence, limits
from fastpcfg.exact.searches.two_pass import two_passes

EXACT = ["two-pass", "astar", "uniform-cost"]
INEXACT = ["coarse-to-fine", "beam", "best-first"]
NARROWEST = {
    "coarse-to-fine": {"threshold": 0, "projection": lambda symbol: "X"},
    "beam": {"width": 1, "threshold": 0},
    "best-first": {"patience": 1},
}
WIDEST = {
    "coarse-to-fine": {"threshold": 1000},
    "beam": {"width": 10**30, "threshold": 1e300},
    "best-first": {"patience": 1e9},
}
# In a class with Z, the B of the best tree for "x y w" seems unlikely.
MISLEADING = """S -> X B [0.06] | C W [0.04] | Q Z [0.9] \n B -> Y W [1] \n C -> X Y [1] \n Z -> Q Q [1]
X -> 'x' [1] \n Y -> 'y' [1] \n W -> 'w' [1] \n Q -> 'q' [1]"""
GRAMMARS = [(seed, None) for seed in range(16)] + [(seed, SHAPES) for seed in range(6)]


def sentences_for(seed):
    rng = random.Random(seed)
    longer = [rng.choices(WORDS, k=length) for length in (*rng.choices(range(5, 12), k=25), 17, 35)]
    return [*map(list, all_sentences(3, 0)), ["a", "unknown"], *longer]


def outcomes(parser, sentences):
    return [(parse.tree, parse.logprob, parse.error) for parse in parser.parse_many(sentences)]


def scores(parser, sentences):
    return [parse.logprob for parse in parser.parse_many(sentences)]


@pytest.fixture
def no_fallback(monkeypatch):
    """Makes a parser whose search cannot hand a sentence of words to `exact`."""

    def make(grammar, search, dense=True, **options):
        model = Parser(grammar).model
        exact = model.engine.viterbi.best_trees

        def only_failures(batch):
            found = exact(batch)
            assert all(batch.length(at) == 0 or one.logprob == -math.inf for at, one in enumerate(found))
            return found

        model.engine.viterbi.dense = dense
        monkeypatch.setattr(model.engine.viterbi, "best_trees", only_failures)
        return Parser(model, search, **options)

    return make


@pytest.mark.parametrize(("seed", "shapes"), GRAMMARS)
def test_exact_searches_find_the_tree_of_exact(seed, shapes, no_fallback):
    grammar, sentences = random_grammar(seed, shapes), sentences_for(seed)
    expected = outcomes(Parser(grammar), sentences)
    for search, dense in ("astar", True), ("uniform-cost", True), ("two-pass", False):
        assert outcomes(no_fallback(grammar, search, dense), sentences) == expected
    assert outcomes(Parser(grammar, "two-pass"), sentences) == expected


@pytest.mark.parametrize("search", EXACT)
@pytest.mark.parametrize("seed", range(4))
def test_exact_searches_agree_with_brute_force(search, seed):
    grammar = random_grammar(seed, SHAPES)
    parser = Parser(grammar, search)
    for tokens in all_sentences(3):
        assert math.exp(parser.parse(tokens).logprob) == pytest.approx(best_weight(grammar, tokens))


@pytest.mark.parametrize(("seed", "shapes"), GRAMMARS)
def test_inexact_searches_never_fail_and_are_exact_when_wide(seed, shapes, no_fallback):
    grammar, sentences = random_grammar(seed, shapes), sentences_for(seed)
    best = scores(Parser(grammar), sentences)
    for search in INEXACT:
        # Bounds cannot tell a flood of ties apart, so there `coarse-to-fine` may turn to `exact`.
        make = Parser if search == "coarse-to-fine" and seed == 0 else no_fallback
        assert scores(make(grammar, search, **WIDEST[search]), sentences) == pytest.approx(best)
        for parse, most in zip(Parser(grammar, search, **NARROWEST[search]).parse_many(sentences), best):
            assert (parse.tree is None) == (most == -math.inf)
            assert parse.logprob <= most + 1e-9
            if parse.tree:
                assert parse.logprob == pytest.approx(grammar.logprob(parse.tree))


@pytest.mark.parametrize("search", EXACT + INEXACT)
@pytest.mark.parametrize(
    "rules",
    [
        "S -> S S [2] | 'a' [5]",
        "S -> A [0.9] | B [0.1] \n A -> A A [0.5] | 'a' [1] \n B -> C [90] \n C -> C C [7] | 'a' [1]",
        "S -> S S [1e-300] | 'a' [1e300]",
        "S -> S S | S | 'a' |",
        "S -> 'a'",
        "S -> S S",
        "S -> ",
        "S -> 'a' S [1] | 'a' [1] \n U -> V [3] | 'a' [1] \n V -> U [3]",
        FAINT,
    ],
)
def test_odd_grammars(search, rules):
    grammar, sentences = Grammar.from_string(rules, weighted=True), [["a"] * n for n in (0, 1, 2, 7, 40)]
    found, best = scores(Parser(grammar, search), sentences), scores(Parser(grammar), sentences)
    assert list(map(math.isinf, found)) == list(map(math.isinf, best))
    assert search in INEXACT or found == best


@pytest.mark.parametrize("search", EXACT + INEXACT)
def test_constraints_threads_and_pickles(search):
    grammar = Grammar.from_string(KITCHEN)
    tokens = KITCHEN_SENTENCE.split() if isinstance(KITCHEN_SENTENCE, str) else list(KITCHEN_SENTENCE)
    sentences = [tokens, Sentence(tokens, brackets=[(1, 3)]), Sentence(tokens, forbid=[(2, len(tokens))])] * 5
    parser = pickle.loads(pickle.dumps(Parser(grammar, search)))
    found = [(parse.tree, parse.error) for parse in parser.parse_many(sentences, threads=2)]
    assert found == [(parse.tree, parse.error) for parse in Parser(grammar).parse_many(sentences)]


@pytest.mark.parametrize("search", ["two-pass", "astar", "coarse-to-fine"])
def test_a_search_without_room_leaves_the_sentence_to_exact(search, monkeypatch):
    model = Parser(Grammar.from_string("S -> S S [0.3] | 'a' [0.7]")).model
    expected = outcomes(Parser(model), [["a"] * 30])
    monkeypatch.setattr(limits, "CHART_BYTES", 100)
    assert outcomes(Parser(model, search), [["a"] * 30]) == expected


def test_two_pass_scores_only_items_of_complete_parses(no_fallback):
    useful, tokens = "S -> A S | B \n A -> 'a' \n B -> 'b'", ["a"] * 6 + ["b"]
    items = [
        no_fallback(Grammar.from_string(rules), "two-pass", dense=False).parse(tokens).items
        for rules in (useful, useful + "\n S -> J 'c' \n J -> J J | A A")
    ]
    assert items == [2 * 7 + 7 + 6] * 2  # leaves and tags, S, and A S


@pytest.mark.parametrize("seed", range(30))
def test_two_pass_breaks_ties_as_exact_does(seed, no_fallback):
    weighted = random_grammar(seed, SHAPES if seed % 2 else None)
    grammar, sentences = weighted.with_weights([1.0] * len(weighted.weights)), sentences_for(seed)
    assert outcomes(no_fallback(grammar, "two-pass", False), sentences) == outcomes(
        Parser(grammar), sentences
    )


def test_two_pass_takes_deep_trees_and_leaves_too_much_work_to_exact(no_fallback, monkeypatch):
    grammar = Grammar.from_string("S -> 'a' S | T \n T -> S | 'b'")
    sentences = [["a"] * 4000 + ["b"], ["a", "b"]]
    expected = outcomes(Parser(grammar), sentences)
    assert outcomes(no_fallback(grammar, "two-pass", False), sentences) == expected
    model = Parser(grammar).model
    model.engine.viterbi.dense = False
    monkeypatch.setattr(limits, "SPARE_STEPS", 100)
    monkeypatch.setattr(limits, "STEPS_A_TOKEN", 0)
    assert outcomes(Parser(model, "two-pass"), [["a"] * 40 + ["b"]]) == outcomes(
        Parser(grammar), [["a"] * 40 + ["b"]]
    )


def test_two_pass_soon_gives_up_a_sentence_of_much_ambiguity():
    engine = Parser(Grammar.from_string("S -> S S | 'a'")).model.engine
    engine.viterbi.dense = False
    batch = engine.lexicon.batch([Sentence(["a"] * length) for length in (50, 250)])
    assert [found.is_undecided for found in two_passes(engine)(batch)] == [False, True]


def test_a_given_projection_decides_what_is_pruned():
    grammar = Grammar.from_string(MISLEADING)
    for projection, weight in ({}, 0.06), ({"Z": "B"}, 0.04), (lambda name: name.replace("Z", "B"), 0.04):
        parse = Parser(grammar, "coarse-to-fine", threshold=1, projection=projection).parse(["x", "y", "w"])
        assert parse.logprob == pytest.approx(math.log(weight))


@pytest.mark.parametrize(
    ("search", "options", "message"),
    [
        ("beam", {"wide": 3}, "no option wide; it has width, threshold"),
        ("astar", {"width": 3}, "it has none"),
        ("beam", {"width": 0}, "width must be a whole number of at least 1"),
        ("beam", {"width": 2.5}, "whole number"),
        ("beam", {"threshold": math.nan}, "threshold must be"),
        ("best-first", {"patience": "3"}, "patience must be"),
        ("coarse-to-fine", {"projection": 3}, "mapping or a function"),
        ("coarse-to-fine", {"projection": {"Z": "S"}}, "'Z', which is not a symbol"),
    ],
)
def test_bad_options(search, options, message):
    with pytest.raises(FastpcfgError, match=message):
        Parser(Grammar.from_string("S -> 'a'"), search, **options)


def test_options_from_the_command_line(tmp_path, run):
    grammar, classes = tmp_path / "toy.pcfg", tmp_path / "classes.txt"
    grammar.write_text(MISLEADING)
    classes.write_bytes(b"\xef\xbb\xbfB\tboth\r\n\r\n Z  both\r\n")

    def parse(search, *settings, status=0):
        arguments = ["parse", "-m", grammar, "--tokenized", "--format", "jsonl", "--search", search]
        return run(*arguments, *(f"--option={one}" for one in settings), input="x y w\n", status=status)

    def weight(*arguments):
        return math.exp(json.loads(parse(*arguments).stdout)["logprob"])

    assert weight("beam", "width=50", "threshold=9.5") == pytest.approx(0.06)
    assert weight("coarse-to-fine", "threshold=1", f"projection={classes}") == pytest.approx(0.04)
    assert "not NAME=VALUE" in parse("beam", "width", status=2).stderr
    assert "the beam search has no option encoding" in parse("beam", "encoding=3", status=2).stderr
    assert "not a valid integer" in parse("beam", "width=many", status=2).stderr
    classes.write_text("B both\nZ\n")
    assert "line 2" in parse("coarse-to-fine", f"projection={classes}", status=1).stderr
    classes.write_text("")
    assert "is empty" in parse("coarse-to-fine", f"projection={classes}", status=1).stderr


def test_a_treebank_grammar(data):
    folder = data / "grammars" / "masc"
    lines = zip(
        *((folder / name).read_text("utf-8").splitlines() for name in ("test40.sents", "h2v1.expected"))
    )
    sentences, best = zip(*[(s.split(), float(e.split()[0])) for s, e in lines if len(s.split()) <= 9][:40])
    model = Parser(Grammar.load(folder / "h2v1.rules")).model
    items = {}
    for search in EXACT + INEXACT:
        parses = list(Parser(model, search).parse_many(sentences))
        right = sum(parse.logprob == pytest.approx(score) for parse, score in zip(parses, best))
        assert right >= (40 if search in EXACT else 32)
        items[search] = sum(parse.items for parse in parses)
    assert items["best-first"] < items["uniform-cost"] / 4
    assert items["astar"] < items["uniform-cost"] / 4
