import math

import pytest
from brute_force import WORDS, all_sentences, random_grammar
from examples import KITCHEN
from toy_treebank import toy_trees

import fastpcfg
from fastpcfg import Grammar, Parser, Rule, Terminal
from fastpcfg.grammar.characters import CharacterClass


def entropy(probabilities):
    return -sum(each * math.log2(each) for each in probabilities if each)


def test_by_hand():
    parts = Parser(Grammar.from_string(KITCHEN)).language_model.surprisal_parts(
        ["cooks", "in", "pans", "fry"]
    )
    # Only a noun can open the sentence, "cooks" is half of the nouns, and nothing but "in" is a preposition.
    assert parts.lexical == pytest.approx([1, 0, 3, 0, math.inf])
    assert parts.syntactic[:2] == pytest.approx([0, -math.log2(0.2)])
    assert parts.entropy[:2] == pytest.approx([entropy([0.2, 0.8]), entropy([1 / 2, 3 / 8, 1 / 8])])
    assert math.isnan(parts.entropy[-1])


def with_tags_as_words(grammar):
    """Each rule for one word has a twin, of the same weight, that shows its tag in place of the word."""
    rules = []
    for lhs, rhs, weight in grammar.rules:
        is_lexical = len(rhs) == 1 and isinstance(rhs[0], Terminal)
        rules += [Rule(lhs, rhs, weight / 2), Rule(lhs, (Terminal(("tag", lhs)),), weight / 2)][
            : 2 * is_lexical
        ]
        rules += [] if is_lexical else [Rule(lhs, rhs, weight)]
    return rules


@pytest.mark.parametrize("seed", range(6))
def test_the_syntactic_part_is_that_of_the_tags_that_the_word_can_have(seed):
    grammar = random_grammar(seed, shapes=[]).normalized().renormalized()
    model = Parser(grammar).language_model
    shown = Parser(Grammar(with_tags_as_words(grammar), grammar.start)).language_model
    tags = {word: {rule.lhs for rule in grammar.rules if rule.rhs == (Terminal(word),)} for word in WORDS}
    possible = [words for words in all_sentences(3) if model.prefix_logprobs(words)[-2] > -math.inf]
    assert possible
    for words in possible:
        following = shown.next_words(words[:-1])
        mass = 2 * sum(following.get(("tag", tag), 0) for tag in tags[words[-1]])
        assert model.surprisal_parts(words).syntactic[-2] == pytest.approx(-math.log2(mass), abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_entropy_is_that_of_next_words_for_any_shape_of_grammar(seed):
    model = Parser(random_grammar(seed).normalized()).language_model
    for words in [[], *all_sentences(3, 3)[::3], ["no such word", WORDS[0]]]:
        parts = model.surprisal_parts(words)
        assert parts.surprisal == pytest.approx(model.surprisal(words), abs=1e-5)
        assert list(map(sum, zip(parts.lexical, parts.syntactic))) == pytest.approx(parts.surprisal)
        expected = [
            entropy(model.next_words(words[: at + 1]).values()) if bits < math.inf else math.nan
            for at, bits in enumerate(parts.surprisal[:-1])
        ]
        assert parts.entropy[:-1] == pytest.approx(expected, abs=1e-4, nan_ok=True)


def test_each_character_of_a_class_is_an_outcome():
    letters = Terminal(CharacterClass(((ord("a"), ord("d")),)))
    rules = [Rule("S", ("L", "L"), 1), Rule("L", (letters,), 0.5), Rule("L", (Terminal("a"),), 0.5)]
    parts = Parser(Grammar(rules)).language_model.surprisal_parts(["b", "a"])
    assert parts.lexical == pytest.approx([3, -math.log2(5 / 8), 0])
    assert parts.entropy[0] == pytest.approx(entropy([5 / 8, 1 / 8, 1 / 8, 1 / 8]))


def test_a_trained_model_depends_on_no_later_word():
    trees = toy_trees(100)
    model = fastpcfg.train(trees, "markov").language_model
    words = max((tree.leaves() for tree in trees), key=len)[:5]
    for written in words, [word.upper() for word in words]:
        short, long = model.surprisal_parts(written), model.surprisal_parts([*written, "Zork"])
        for one, other in zip(short, long):
            assert one[:-1] == pytest.approx(other[:-2], abs=1e-4)


def test_a_garden_path_is_syntactic_and_a_rare_word_lexical():
    model = fastpcfg.load().language_model
    misled = model.surprisal_parts(["The", "horse", "raced", "past", "the", "barn", "fell", "."])
    plain = model.surprisal_parts(["The", "horse", "that", "raced", "past", "the", "barn", "fell", "."])
    assert misled.syntactic[6] > plain.syntactic[7] + 1
    rare, common = (model.surprisal_parts(["I", "saw", "the", word]) for word in ("milkmaid", "man"))
    assert rare.lexical[3] > common.lexical[3] + 10
    assert abs(rare.syntactic[3] - common.syntactic[3]) < 2
    assert common.entropy[2] == pytest.approx(
        entropy(model.next_words(["I", "saw", "the"]).values()), abs=0.3
    )
