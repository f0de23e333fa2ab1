import copy
import doctest
import math
import pickle
import random
import re
from itertools import count, islice
from pathlib import Path

import pytest
from brute_force import all_sentences, all_trees, best_weight, random_grammar
from examples import CATALAN, KITCHEN, KITCHEN_SENTENCE

from fastpcfg import Grammar, limits
from fastpcfg.errors import LimitError

nltk = pytest.importorskip("nltk")
ours = pytest.importorskip("fastpcfg.nltk")

PCHART = ["InsideChartParser", "LongestChartParser", "RandomChartParser", "UnsortedChartParser"]
CHART = [
    "ChartParser",
    "BottomUpChartParser",
    "BottomUpLeftCornerChartParser",
    "EarleyChartParser",
    "LeftCornerChartParser",
    "TopDownChartParser",
]
pcfg, cfg = nltk.PCFG.fromstring, nltk.CFG.fromstring


def random_pcfg(seed, shapes):
    return ours.grammar_to_nltk(random_grammar(seed, shapes).normalized())


def covered_sentences(grammar, max_length):
    words = {item for production in grammar.productions() for item in production.rhs()}
    return [list(tokens) for tokens in all_sentences(max_length) if words.issuperset(tokens)]


def spelled(trees):
    return sorted(map(repr, trees))


def check_viterbi(grammar, tokens):
    """Returns whether there is a tree."""
    mine, theirs = (module.ViterbiParser(grammar).parse_one(tokens) for module in (ours, nltk))
    assert (mine is None) == (theirs is None)
    if mine is not None:
        assert mine.prob() == pytest.approx(theirs.prob(), rel=1e-9)
        ranked = [tree.prob() for tree in islice(ours.InsideChartParser(grammar).parse(tokens), 2)]
        if len(ranked) == 1 or ranked[1] < ranked[0] * (1 - 1e-9):
            assert mine == theirs  # the class, and every node's probability to the last bit
    return mine is not None


@pytest.mark.parametrize("seed", range(15))
def test_viterbi_agrees_with_nltk(seed):
    grammar = random_pcfg(seed, {"long", "mixed", "unary", "cycles", "useless"})
    for tokens in covered_sentences(grammar, 4):
        check_viterbi(grammar, tokens)


@pytest.mark.parametrize("seed", range(12))
def test_pchart_agrees_with_nltk(seed):
    grammar, name = random_pcfg(seed, {"long", "mixed", "unary"}), PCHART[seed % len(PCHART)]
    for tokens in covered_sentences(grammar, 3):
        mine, theirs = (getattr(module, name)(grammar).parse_all(tokens) for module in (ours, nltk))
        assert spelled(mine) == spelled(theirs)
        assert [tree.prob() for tree in mine] == pytest.approx([tree.prob() for tree in theirs], rel=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_chart_parsers_agree_with_nltk(seed):
    name = CHART[seed % len(CHART)]
    grammar = random_pcfg(seed, {"long", "mixed", "unary"} | ({"empty"} if name != CHART[4] else set()))
    grammar = nltk.CFG(grammar.start(), [nltk.Production(p.lhs(), p.rhs()) for p in grammar.productions()])
    for tokens in covered_sentences(grammar, 2):
        mine, theirs = (getattr(module, name)(grammar).parse_all(tokens) for module in (ours, nltk))
        assert spelled(mine) == spelled(theirs)


def documented_grammars():
    """Every grammar that the installed NLTK's doctests and demos spell out."""
    root = Path(nltk.__file__).parent
    sources = [path.read_text("utf-8") for path in [root / "grammar.py", *sorted(root.glob("parse/*.py"))]]
    for path in sorted(root.glob("test/*.doctest")):
        if "CFG.fromstring" in (text := path.read_text("utf-8")):
            sources += [example.source for example in doctest.DocTestParser().get_examples(text)]
    found = re.findall(r'\b(P?CFG)\.fromstring\(\s*"""(.*?)"""', "\n".join(sources), re.DOTALL)
    for kind, text in dict.fromkeys(found):
        try:
            yield getattr(nltk, kind).fromstring(text)
        except ValueError:
            continue


def test_the_grammars_of_nltks_documentation():
    compared = 0
    for grammar in documented_grammars():
        converted = ours.grammar_from_nltk(grammar).normalized()
        sentences = [tree.leaves() for tree, _ in islice(converted.best_trees(), 0, 60, 10)]
        for tokens in filter(lambda tokens: 0 < len(tokens) <= 8, sentences):
            if isinstance(grammar, nltk.PCFG):
                assert check_viterbi(grammar, tokens)
            name = "InsideChartParser" if isinstance(grammar, nltk.PCFG) else "ChartParser"
            mine, theirs = (getattr(module, name)(grammar).parse_all(tokens) for module in (ours, nltk))
            assert mine and spelled(mine) == spelled(theirs)
            compared += 1
    assert compared > 30


@pytest.mark.parametrize("seed", range(10))
def test_empty_rules_and_cycles_agree_with_brute_force(seed):
    grammar = random_grammar(seed, {"empty", "cycles", "unary", "mixed"}).normalized()
    converted = ours.grammar_to_nltk(grammar)
    sentences = covered_sentences(converted, 3)
    for tokens, trees in zip(sentences, ours.ViterbiParser(converted).parse_sents(sentences), strict=True):
        assert next((tree.prob() for tree in trees), 0) == pytest.approx(best_weight(grammar, tokens))


def repeats_a_rule(tree, above=()):
    step = tree.derivation()[0], len(tree.leaves())
    subtrees = [child for child in tree.children if not isinstance(child, str)]
    return step in above or any(repeats_a_rule(child, (*above, step)) for child in subtrees)


@pytest.mark.parametrize(
    "text",
    [
        "S -> S | 'a'",
        "S -> A | S S\nA -> S | 'a'",
        "S -> S E | 'a' | S 'a'\nE -> | E",
        "S -> A 'a' A\nA -> A | 'a' |",
    ],
)
def test_chart_parser_goes_round_no_cycle_twice(text):
    grammar = Grammar.from_string(text)
    halved = grammar.with_weights(grammar.weights / 2)
    for tokens in ["a"], ["a", "a"]:
        expected = {tree for _, tree in all_trees(halved, tokens, 2**-13) if not repeats_a_rule(tree)}
        mine = ours.ChartParser(cfg(text)).parse_all(tokens)
        assert sorted(str(ours.tree_from_nltk(tree)) for tree in mine) == sorted(map(str, expected))
        assert set(spelled(nltk.ChartParser(cfg(text)).parse(tokens))) <= set(spelled(mine))


@pytest.mark.parametrize("seed", range(12))
def test_chart_parser_is_lazy_among_cycles_of_empty_rules(seed):
    grammar = random_grammar(seed)
    converted = ours.grammar_to_nltk(grammar.with_weights([1.0] * len(grammar.weights)))
    for tokens in covered_sentences(converted, 3):
        trees = list(map(ours.tree_from_nltk, islice(ours.ChartParser(converted).parse(tokens), 5)))
        assert bool(trees) == (best_weight(grammar, tokens) > 0)
        assert len(set(trees)) == len(trees) and all(tree.leaves() == list(tokens) for tree in trees)


def test_an_endless_ranking_is_lazy_and_ends_in_an_error(monkeypatch):
    parser = ours.InsideChartParser(pcfg("S -> A [0.1] | 'a' [0.9]\nA -> S [1]"))
    assert [tree.prob() for tree in islice(parser.parse("a"), 3)] == pytest.approx([0.9, 0.09, 0.009])
    monkeypatch.setattr(limits, "GENERATED_NODES", 100)
    with pytest.raises(LimitError, match="infinitely many"):
        parser.parse_all("a")
    assert len(ours.InsideChartParser(pcfg(CATALAN)).parse_all("a" * 6)) == 42


def test_errors_come_when_nltks_do():
    grammar, message = pcfg(KITCHEN), re.escape("""some of the input words: "'z', 'y', 'z'".""")
    trees = ours.ViterbiParser(grammar).parse(["z", "fry", "y", "z"])
    with pytest.raises(ValueError, match=message):
        next(trees)
    for name in "InsideChartParser", "ChartParser":
        with pytest.raises(ValueError, match=message):
            getattr(ours, name)(grammar).parse(["z", "fry", "y", "z"])
    with pytest.raises(ValueError, match="must be probabilistic PCFG"):
        ours.InsideChartParser(cfg("S -> 'a'"))
    with pytest.raises(ValueError, match="must be probabilistic PCFG"):
        ours.ViterbiParser(cfg("S -> 'a'")).parse_one("a")


@pytest.mark.parametrize("name", ["ViterbiParser", "InsideChartParser", "ChartParser"])
def test_the_parser_interface(name, capsys, monkeypatch):
    monkeypatch.setattr(limits, "SPARE_STEPS", 0)
    grammar = pcfg(KITCHEN)
    parser = getattr(ours, name)(grammar)
    assert isinstance(parser, getattr(nltk, name)) and parser.grammar() is grammar
    assert parser.parse_all([]) == parser.parse_all(["fry"]) == [] and parser.parse_one(["in"]) is None
    trees = parser.parse_all(iter(KITCHEN_SENTENCE))
    assert trees and pickle.loads(pickle.dumps(parser)).parse_all(tuple(KITCHEN_SENTENCE)) == trees
    assert [list(found) for found in parser.parse_sents([KITCHEN_SENTENCE, []])] == [trees, []]
    for token in ["fry"], {"fry": 1.0}:
        with pytest.raises(TypeError):
            parser.parse_one([token])
    with pytest.raises(LimitError, match="the limit is"):
        parser.parse_one(["cooks", "fry", "rice", *["in", "pans"] * limits.SENTENCE_TOKENS])
    assert not capsys.readouterr().out
    getattr(ours, name)(grammar, trace=1).parse_all(KITCHEN_SENTENCE)
    assert "|...==| PP -> 'in' NP\n" in capsys.readouterr().out


def test_arguments_stand_where_nltks_do():
    parser = ours.InsideChartParser(pcfg(CATALAN), 1)
    assert parser.beam_size == 1 and len(parser.parse_all("aaaa")) == 5
    assert repr(ours.ViterbiParser(pcfg(CATALAN))) == "<ViterbiParser for <Grammar with 2 productions>>"
    tree = ours.ChartParser(pcfg(CATALAN)).parse_one("aa", tree_class=nltk.ParentedTree)
    assert tree[0].parent() is tree


def test_parse_sents_is_lazy_and_keeps_each_error_to_its_sentence():
    parser = ours.ViterbiParser(pcfg(CATALAN))
    results = list(parser.parse_sents(["aa", "ab", [["a"]], iter("aaa")]))
    assert [len(next(results[index]).leaves()) for index in (0, 3)] == [2, 3]
    for index, error in (1, ValueError), (2, TypeError):
        with pytest.raises(error):
            next(results[index])
    endless = parser.parse_sents("a" * (1 + length % 9) for length in count())
    assert [len(next(trees).leaves()) for trees in islice(endless, 90)] == [*range(1, 10)] * 10


def test_max_time():
    parser = ours.ViterbiParser(pcfg(CATALAN), max_time=0)
    slow, quick = parser.parse_sents(["a" * 3000, "a"])
    with pytest.raises(TimeoutError, match="max_time=None"):
        next(slow)
    assert next(quick).prob() == 0.7


def test_any_hashable_is_a_label_or_a_word():
    top, pair = nltk.Nonterminal(60), nltk.Nonterminal(("a", 1))
    rules = [(top, [pair, 60]), (pair, [("a", 1)])]
    grammar = nltk.PCFG(top, [nltk.ProbabilisticProduction(*sides, prob=1.0) for sides in rules])
    tokens = [("a", 1), 60.0]
    tree = ours.ViterbiParser(grammar).parse_one(tokens)
    assert tree == nltk.ViterbiParser(grammar).parse_one(tokens) and tree[1] is tokens[1]


def test_rules_of_probability_zero_give_trees_last():
    grammar = pcfg("S -> 'a' [0] | 'b' [0] | A [1]\nA -> 'a' [1]")
    assert ours.ViterbiParser(grammar).parse_one("b") == nltk.ViterbiParser(grammar).parse_one("b")
    assert [next(trees).prob() for trees in ours.ViterbiParser(grammar).parse_sents("ab")] == [1, 0]
    assert ours.InsideChartParser(grammar).parse_all("a") == nltk.InsideChartParser(grammar).parse_all("a")
    assert len(ours.ChartParser(grammar).parse_all("a")) == 2


@pytest.mark.parametrize("name", ["ViterbiParser", "InsideChartParser"])
def test_duplicates_are_summed_and_empty_rules_used(name):
    parse = lambda text, tokens: getattr(ours, name)(pcfg(text)).parse_all(tokens)  # noqa: E731
    assert [tree.prob() for tree in parse("S -> 'a' [0.7] | 'a' [0.3]", "a")] == [1]
    best = parse("S -> A 'b' [0.9] | 'b' [0.1]\nA -> [1]", "b")[0]
    assert (best.prob(), best[0]) == (0.9, nltk.ProbabilisticTree("A", [], prob=1.0))
    assert [tree.prob() for tree in parse("S -> 'a' [0.6] | [0.4]", "")] == [0.4]


def test_a_tree_too_faint_for_a_float_is_right_and_can_be_copied():
    rare, rarer = f"{1e-30:.30f}", f"{1e-31:.31f}"
    grammar = pcfg(f"S -> B [0.5] | A [0.5]\nB -> 'a' B [{rarer}] | 'b' [1]\nA -> 'a' A [{rare}] | 'b' [1]")
    tree = ours.ViterbiParser(grammar).parse_one("a" * 20 + "b")
    assert isinstance(tree, nltk.ProbabilisticTree) and (tree[0].label(), tree.prob()) == ("A", 0)
    copies = [tree.copy(), copy.copy(tree), copy.deepcopy(tree), pickle.loads(pickle.dumps(tree))]
    assert all(other == tree for other in copies)
    for other in *copies, tree.freeze(), tree.freeze(str), tree.freeze().copy(deep=True):
        assert other.logprob() == pytest.approx(20 * math.log2(1e-30) - 1)
        assert [node.logprob() for node in other.subtrees()] == [node.logprob() for node in tree.subtrees()]


def test_trees_are_as_changeable_as_nltks():
    parsers = [module.ViterbiParser(pcfg(KITCHEN)) for module in (ours, nltk)]
    mine, theirs = (parser.parse_one(KITCHEN_SENTENCE) for parser in parsers)
    assert vars(mine) == vars(theirs) and str(mine) == str(theirs)
    for tree in mine, theirs:
        tree[0].set_label("N")
        tree[1].set_logprob(-3)
        tree.append("now")
    assert mine == theirs != parsers[0].parse_one(KITCHEN_SENTENCE)


def test_a_changed_grammar_is_compiled_again():
    grammar = pcfg("S -> 'a' [0.5] | 'b' [0.5]")
    assert ours.ViterbiParser(grammar).parse_one("a").prob() == 0.5
    grammar.productions()[:] = pcfg("S -> 'a' [0.1] | 'b' [0.9]").productions()
    assert ours.ViterbiParser(grammar).parse_one("a").prob() == 0.1


def test_batches_give_what_single_sentences_do():
    parser, rng = ours.ViterbiParser(pcfg(KITCHEN)), random.Random(0)
    sentences = [
        KITCHEN_SENTENCE + rng.choice([["in", "rice"], ["in"]]) * rng.randrange(5) for _ in range(200)
    ]
    assert [list(trees) for trees in parser.parse_sents(sentences)] == list(map(parser.parse_all, sentences))
