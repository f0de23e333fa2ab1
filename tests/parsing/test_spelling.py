import math
import pickle
import random
from itertools import islice, product

import pytest
from every_kind import TREES, model_of

from fastpcfg import Parser, Sentence, load
from fastpcfg.parsing.spelling import CaseSoFar, Letters
from fastpcfg.parsing.word_classes import WordClasses

CLASSES = WordClasses(
    ["a", "ab", "Ab", "b'", "Ba", "BB", "``", "-LRB-", "b1"],
    ["", "a", "a_", "a_b", "C", "U", "0", "01", "010"],
)


def strings(letters, longest):
    return ["".join(each) for size in range(longest + 1) for each in product(letters, repeat=size)]


@pytest.fixture(scope="module")
def english():
    return load()


def test_letters_are_a_distribution():
    letters = Letters([word for word in strings("ab", 2) if word] * 500)
    assert sum(math.exp(letters.logprob(word, 0)) for word in strings("ab", 8)) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("context", CaseSoFar)
def test_no_terminal_gives_out_more_than_it_has(context):
    tokens = [*strings("abAB17'’İß", 3), *'([{"“„«', "``", "-LRB-", "-lrb-", "-LSB-", "-LCB-"]
    for terminal in range(len(CLASSES)):
        total = sum(math.exp(CLASSES.spelling.logprob(token, terminal, context)) for token in tokens)
        assert (0.999 if terminal < len(CLASSES.words) else 0.05) < total <= 1


def test_one_reading_is_the_parsers():
    rng = random.Random(0)
    for _ in range(1000):
        tokens = rng.choices(
            ["a", "A", "AB", "ba", "BA", "Ab", "bb", "(", '"', "7", "BAB"], k=rng.randrange(5)
        )
        assert CLASSES.terminal_ids(tokens) in CLASSES.readings(tokens)


@pytest.mark.parametrize("kind", ["plain", "markov", "left-corner", "tig", "latent", "lexicalized"])
def test_trees_and_sentences_include_the_spelling(kind):
    parser = Parser(model_of(kind))
    tagged = next(tree.pos() for tree in TREES if "(N " in str(tree))
    plain = ["zyzzation" if tag == "N" else word for word, tag in tagged]
    longer = [word.replace("zyzz", "zyzzqqq") for word in plain]
    assert parser.logprobs([longer])[0] < parser.logprobs([plain])[0] - 3
    for tokens in plain, longer, [word.upper() for word in plain]:
        total, parse = parser.logprobs([tokens])[0], parser.parse(tokens)
        given = parser.model.tree_logprob(parse.tree)
        assert total - 5 < given <= total + 1e-4
        if kind != "latent":
            assert given - 5 < parse.logprob <= given + 1e-4
        if kind in ("plain", "markov", "tig"):
            chart = parser.chart(tokens)
            assert chart.logprob == pytest.approx(total) and next(chart.kbest()).logprob == parse.logprob
            assert parser.parse(Sentence(tokens, require=[(0, len(tokens))])).logprob == pytest.approx(
                parse.logprob
            )
        if kind != "lexicalized":
            bits = sum(parser.surprisal(tokens))
            expected = parser.language_model.log_partition - bits * math.log(2)
            assert total == pytest.approx(expected, abs=0.2 if kind == "latent" else 1e-6)
    assert pickle.loads(pickle.dumps(parser)).logprobs([longer]) == parser.logprobs([longer])


@pytest.mark.parametrize(
    "text", ["i saw john Today", "THE US ARMY marched", '" Bricks , " she SAID', "( @John ) left", "A B c"]
)
def test_surprisal_does_not_look_ahead(english, text):
    tokens = text.split()
    whole = english.surprisal(tokens)
    assert min(whole) >= 0
    for length in range(1, len(tokens)):
        for rest in [], ["today"], ["MARCHED"]:
            assert english.surprisal(tokens[:length] + rest)[:length] == pytest.approx(
                whole[:length], abs=1e-4
            )


@pytest.mark.parametrize("text", ["", "I saw", "i saw john", "THE US ARMY"])
def test_next_words_are_the_surprisals(english, text):
    tokens = text.split()
    following = english.language_model.next_words(tokens)
    assert sum(following.values()) == pytest.approx(1)
    known = (word for word in following if word and not word.startswith("<"))
    for word in ["A", "Today", "today", "THE", *islice(known, 2)]:
        assert -math.log2(following[word]) == pytest.approx(english.surprisal([*tokens, word])[-2], abs=1e-3)


def test_nonsense_costs_more_than_a_rare_word(english):
    words = "man", "lawyer", "milkmaid", "xqzzyblorf"
    bits = [english.surprisal(["I", "saw", "the", word])[3] for word in words]
    assert bits == sorted(bits) and bits[3] > 50


def test_a_parse_keeps_its_probability_whatever_is_done_before_it_is_read():
    parser, tokens = Parser(model_of("markov")), [word.upper() for word in TREES[0].leaves()]
    changed, copied, expected = (parser.parse(tokens) for _ in range(3))
    changed.tokens.clear()
    assert changed.logprob == expected.logprob > -math.inf
    assert pickle.loads(pickle.dumps(copied)) == expected
    assert not hasattr(expected, "logprobs")
