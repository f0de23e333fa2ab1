import math
import pickle
import random

import pytest

from fastpcfg import Grammar, Parser, Rule, Terminal
from fastpcfg.errors import GrammarError
from fastpcfg.exact.searches.table import SEARCHES
from fastpcfg.grammar import CharacterClass, Hidden
from fastpcfg.grammar.characters import complement


def span(first, last):
    return CharacterClass(((ord(first), ord(last)),))


def test_a_class_is_a_set_of_characters():
    letters = CharacterClass(((100, 102), (97, 99), (101, 101), (120, 120)))
    assert letters.ranges == ((97, 102), (120, 120)) and repr(letters) == "[a-fx]"
    assert [c for c in map(chr, range(200)) if c in letters] == list(letters) == list("abcdefx")
    assert [letters.character(number) for number in range(letters.size)] == list("abcdefx")
    assert "ab" not in letters and 97 not in letters and pickle.loads(pickle.dumps(letters)) == letters
    others = CharacterClass(complement(letters.ranges))
    assert repr(others) == "[^a-fx]" and others.size == 0x110000 - 2048 - 7 and "\ud800" not in others
    with pytest.raises(GrammarError, match="matches nothing"):
        CharacterClass(())


def random_pair(rng, has_weights):
    """A grammar with classes, and one in which a hidden symbol lists each class's characters."""
    classes = [span("a", "c"), span("b", "d"), span("a", "d")]
    items = [*"SAB", *map(Terminal, [*classes, "a", "e", "ab"])]
    sides = {(lhs, tuple(rng.choices(items, k=rng.choice([1, 2, 2, 3])))) for lhs in "SAB" * 3}
    sides = [side for side in sides if len(side[1]) > 1 or isinstance(side[1][0], Terminal)]
    sides += [(lhs, (Terminal(each),)) for lhs in "SAB" for each in rng.sample(classes, 2)]
    sides = sorted(set(sides), key=str)
    rules = [Rule(lhs, rhs, rng.random() if has_weights else 1) for lhs, rhs in sides]
    names = {Terminal(each): Hidden(each) for each in classes}
    listed = [rule._replace(rhs=tuple(names.get(item, item) for item in rule.rhs)) for rule in rules]
    for item, name in names.items():
        listed += [Rule(name, (Terminal(c),), 1 / item.word.size if has_weights else 1) for c in item.word]
    return Grammar(rules, "S", weighted=True), Grammar(listed, "S", weighted=True)


@pytest.mark.parametrize("has_weights", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_a_class_parses_as_the_list_of_its_characters(seed, has_weights):
    rng = random.Random(seed)
    grammar, listed = random_pair(rng, has_weights)
    parser, reference = Parser(grammar), Parser(listed)
    searches = [Parser(grammar, name) for name, options in SEARCHES.items() if options.is_exact]
    for length in [1, 1, 2, 2, 3, 3, 4, 5, 6, 20]:
        tokens = rng.choices([*"aabbccddez", "ab"] if length < 20 else "abcd", k=length)
        chart, expected = parser.chart(tokens), reference.chart(tokens)
        assert chart.count() == expected.count()
        assert parser.logprobs([tokens]) == pytest.approx(reference.logprobs([tokens]))
        best = reference.parse(tokens)
        for each in searches:
            assert each.parse(tokens).logprob == pytest.approx(best.logprob)
        if best.logprob > -math.inf:
            assert parser.parse(tokens).tree.leaves() == tokens
            assert parser.model.tree_logprob(best.tree) == pytest.approx(
                reference.model.tree_logprob(best.tree)
            )


def test_hidden_symbols_stay_out_of_trees():
    more = Hidden("more")
    grammar = Grammar([Rule("S", (more,)), Rule(more, (more, Terminal(span("a", "z")))), Rule(more, ())])
    assert str(pickle.loads(pickle.dumps(Parser(grammar))).parse(list("abc")).tree) == "(S a b c)"
