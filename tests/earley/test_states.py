"""States against the prefix kernel, and against sentences that are listed outright."""

import copy
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from brute_force import WORDS, all_sentences, random_grammar
from every_kind import model_of
from formal_languages import ARITHMETIC, TWO_AHEAD, character_json, json_grammar, json_text

from fastpcfg import Grammar, Parser, limits
from fastpcfg.errors import DivergenceError, FastpcfgError
from fastpcfg.grammar.hmm import HMM


def after(state, tokens):
    for token in tokens:
        state = state.advance(token)
    return state


@pytest.mark.parametrize("seed", range(30))
def test_against_the_language_model(seed):
    parser = Parser(random_grammar(seed).normalized())
    model, states = parser.language_model, {(): parser.start()}
    for tokens in map(tuple, all_sentences(4, min_length=0)):
        if tokens:
            states[tokens] = states[tokens[:-1]].advance(tokens[-1])
        state, (*_, prefix, whole) = states[tokens], [0, *model.prefix_logprobs(tokens)]
        assert state.logprob == pytest.approx(prefix, abs=1e-9)
        assert (state.alive, state.complete) == (prefix > -math.inf, whole > -math.inf)
        if state.alive:
            assert state.next_words() == pytest.approx(model.next_words(tokens))
            assert {*state.expected()} == {word for word in WORDS if state.advance(word).alive}


def test_a_grammar_without_probabilities():
    start = Parser(
        Grammar.from_string(
            "S -> S S | S | 'a' S 'b' | | 'c' Endless | 'd' Undefined\nEndless -> Endless 'c'"
        )
    ).start()
    for tokens in all_sentences(6, min_length=0):
        depths = [2 * tokens[:at].count("a") - at for at in range(len(tokens) + 1)]
        state = after(start, tokens)
        assert (state.alive, state.complete) == (min(depths) == 0, min(depths) == 0 == depths[-1])
    assert not start.advance("c").alive and not start.advance("d").alive
    with pytest.raises(DivergenceError):
        start.next_words()


def test_a_grammar_without_sentences():
    start = Parser(Grammar.from_string("S -> 'a' S")).start()
    assert not (start.alive or start.complete or start.advance("a").alive or start.expected())


def test_a_dead_state_stays_dead():
    start = Parser(Grammar.from_string("S -> 'a' 'b' [1]")).start()
    state = after(start, ["a", 7, "b"])
    assert (state.alive, state.complete, state.logprob, state.expected()) == (False, False, -math.inf, [])
    with pytest.raises(FastpcfgError, match="7 as word 2"):
        state.next_words()
    with pytest.raises(FastpcfgError, match="one token"):
        start.advance(["a"])


def test_answers_belong_to_the_caller():
    start = Parser(Grammar.from_string("S -> 'a' [1]")).start()
    start.next_words().clear()
    assert copy.deepcopy(start).next_words() == {"a": 1}


def test_a_faint_reading_is_not_lost():
    rules = "S -> A [0.5] | B [0.5]\nA -> 'a' A [0.9] | 'x' [0.1]\nB -> 'a' B [0.001] | 'y' [0.999]"
    state = after(Parser(Grammar.from_string(rules)).start(), [*"a" * 500, "y"])
    assert state.complete and state.logprob == pytest.approx(math.log(0.4995) + 500 * math.log(0.001))


STEADY = {
    "left": (Grammar.from_string(ARITHMETIC["left"]), "n+n*"),
    "right": (Grammar.from_string(ARITHMETIC["right"]), "n+n*"),
    "nested": (Grammar.from_string(ARITHMETIC["right"]), "n+("),
    "two ahead": (Grammar.from_string(TWO_AHEAD), "a"),
    "json": (json_grammar("right"), ["[", "null", ",", "null", ","]),
    "hmm": (
        HMM([0.6, 0.4], [[0.6, 0.3], [0.4, 0.5]], [[0.1, 0.9], [0.6, 0.4]], [0.1, 0.1]).to_grammar(),
        [0, 1, 1],
    ),
}


@pytest.mark.parametrize("name", STEADY)
def test_work_does_not_grow_with_the_prefix(name):
    grammar, repeated = STEADY[name]
    state, work = Parser(grammar.normalized()).start(), []
    for _ in range(2):
        state = after(state, [*repeated] * 500)
        assert state.alive and state.logprob < 0
        work.append(state._readers.predictor.machine.work + state._readers.recognizer.machine.work)
    assert work[1] <= 2.01 * work[0]


def test_a_deep_state_is_freed():
    state = after(Parser(Grammar.from_string(ARITHMETIC["left"])).start(), "(" * 40_000)
    assert state.alive and not state.complete
    del state


def test_a_long_text_with_little_memory_and_threads(monkeypatch):
    monkeypatch.setattr(limits, "REMEMBERED_BYTES", 10_000)
    parser, text = Parser(character_json()), json_text(1500)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda _: after(parser.start(), text).logprob, range(3)))
    assert found == pytest.approx([parser.parse(list(text)).logprob] * 3)
    assert parser.language_model.prefix_logprobs(list(text))[-2:] == pytest.approx(found[:2])
    assert parser.language_model.next_words(list(text[:-1])) == pytest.approx(
        after(parser.start(), text[:-1]).next_words()
    )


def test_a_trained_model():
    parser = Parser(model_of("markov"))
    state = after(parser.start(), ["The", "blicket"])
    assert state.alive and state.logprob == parser.language_model.prefix_logprobs(["The", "blicket"])[1]
    assert state.next_words() == parser.language_model.next_words(["The", "blicket"])
