"""What programs do to NLTK's parsers and grammars besides calling `parse`. NLTK gives the answers."""

import pytest

nltk = pytest.importorskip("nltk")
ours = pytest.importorskip("fastpcfg.nltk")

FIRST = "S -> A [.6] | B [.4]\nA -> 'a' [1]\nB -> 'a' [.5] | 'b' [.5]"
SECOND = "S -> C [1]\nC -> 'a' [.3] | 'c' [.7]"


def rule(lhs, rhs, prob):
    return nltk.ProbabilisticProduction(nltk.Nonterminal(lhs), rhs, prob=prob)


def assert_alike(program):
    assert program(ours) == program(nltk)


def test_parse_sents_goes_through_a_subclass():
    def program(module):
        class Lowering(module.ViterbiParser):
            def parse(self, tokens, more=()):
                return super().parse([*map(str.lower, tokens), *more])

        parser = Lowering(nltk.PCFG.fromstring(FIRST))
        return [
            *map(list, parser.parse_sents([["A"], ["B"]])),
            *map(list, parser.parse_sents([[]], more="b")),
        ]

    assert_alike(program)


@pytest.mark.parametrize("name", ["ViterbiParser", "InsideChartParser", "ChartParser"])
def test_a_replaced_grammar_is_used(name):
    def program(module):
        parser = getattr(module, name)(nltk.PCFG.fromstring(FIRST))
        answers = parser.parse_sents(["b", "a", "c"])
        found = list(next(answers))
        parser._grammar = nltk.PCFG.fromstring(SECOND)
        return [found, *map(list, answers), parser.parse_all("a")]

    assert_alike(program)


def test_a_changed_grammar_is_used_whatever_it_sums_to():
    def program(module):
        grammar = nltk.PCFG.fromstring(FIRST)
        parser = module.ViterbiParser(grammar)
        found = [parser.parse_all("a")]
        grammar.productions()[2] = rule("A", ["a"], 0.1)
        found.append(parser.parse_all("a"))
        grammar.productions().pop()
        found += [parser.parse_all("b"), *map(list, parser.parse_sents("ab"))]
        grammar._start = nltk.Nonterminal("A")
        return [*found, parser.parse_all("a")]

    assert_alike(program)


@pytest.mark.parametrize("weights", [(0.4, 0.6), (0.1, 0.2), (2.0, 4.0)])
def test_a_cfg_of_weighted_productions(weights):
    start = nltk.Nonterminal("S")
    grammar = nltk.CFG(start, [rule("S", ["a", start], weights[0]), rule("S", ["a"], weights[1])])
    assert_alike(lambda module: module.ViterbiParser(grammar).parse_all("aaa"))
    assert tuple(ours.grammar_from_nltk(grammar).weights) == weights


def test_an_unnormalized_pcfg(monkeypatch):
    monkeypatch.setattr(nltk.PCFG, "EPSILON", 1)
    grammar = nltk.PCFG.fromstring("S -> A [.3] | 'a' [.1]\nA -> 'a' [.9] | 'b' [.8]")
    assert_alike(lambda module: module.ViterbiParser(grammar).parse_all("a"))
    assert_alike(lambda module: module.InsideChartParser(grammar).parse_all("a"))


def test_one_import_line_is_enough():
    names = {}
    exec("from fastpcfg.nltk import *\nfrom fastpcfg.nltk import word_tokenize", names)
    for name in "CFG", "PCFG", "Tree", "RecursiveDescentParser", "FeatureChartParser", "word_tokenize":
        assert names[name] is getattr(nltk, name)
    assert names["ViterbiParser"] is ours.ViterbiParser is not nltk.ViterbiParser
    assert not hasattr(ours, "NoSuchParser")
