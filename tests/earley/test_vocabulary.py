"""Masks against enumeration, and against llguidance."""

import itertools
import math
import pickle
import random

import numpy as np
import pytest
from brute_force import random_grammar
from formal_languages import JSON_FOR_LLGUIDANCE, character_json, json_text

from fastpcfg import Grammar, Parser, Rule, Terminal, Vocabulary, limits
from fastpcfg.errors import FastpcfgError, UnsupportedError
from fastpcfg.grammar.characters import CharacterClass


@pytest.mark.parametrize("seed", range(12))
def test_against_prefix_probabilities(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(limits, "REMEMBERED_BYTES", 2_000)
    parser = Parser(random_grammar(seed).normalized())
    pieces = [
        "",
        "ab",
        *("".join(piece) for size in (3, 1, 2) for piece in itertools.product("abc", repeat=size)),
    ]

    def logprob(text):
        return [0, *parser.language_model.prefix_logprobs(list(text))][-2]

    for text in "", "a", "ba":
        state = parser.start().advance_text(text)
        expected = [logprob(text + piece) - logprob(text) if state.alive else -math.inf for piece in pieces]
        assert state.logprobs(Vocabulary(pieces)) == pytest.approx(expected, abs=1e-9)
        assert state.allowed(Vocabulary(pieces)).tolist() == [value > -math.inf for value in expected]


@pytest.mark.parametrize("seed", range(8))
def test_bytes_inside_the_characters_of_a_class(seed):
    rng = random.Random(seed)
    edges = [0x80, 0x800, 0x1000, 0xD800, 0xE000, 0x10000, 0x40000, 0x10FF00]
    ranges = tuple(
        (edge - rng.randint(1, 100), edge + rng.randint(0, 200)) for edge in sorted(rng.sample(edges, 3))
    )
    grammar = Grammar(
        [
            Rule("S", (Terminal(CharacterClass(ranges)), Terminal("é")), 0.75),
            Rule("S", (Terminal("€"),), 0.25),
        ]
    )
    codes = [code for first, last in ranges for code in range(first, last + 1) if not 0xD800 <= code < 0xE000]
    texts = {f"{chr(code)}é".encode(): 0.75 / len(codes) for code in codes}
    texts["€".encode()] = 0.25
    begins = {b"": 1.0}
    for text, probability in texts.items():
        for size in range(1, len(text) + 1):
            begins[text[:size]] = begins.get(text[:size], 0) + probability
    pieces = [
        *{text[cut:] for text in begins for cut in (0, 1, 2)},
        *(bytes([byte]) for byte in range(256)),
        b"\xed\xa0",
    ]
    vocabulary, start = Vocabulary(pieces), Parser(grammar).start()
    for text in [b"", *rng.sample(sorted(begins), 12)]:
        state = start
        for byte in text:
            state = state.advance(bytes([byte]))
        expected = np.array([begins.get(text + piece, 0) / begins[text] for piece in pieces])
        assert np.allclose(np.exp(state.logprobs(vocabulary)), expected, atol=0)
        assert (state.allowed(vocabulary) == (expected > 0)).all()
        assert (state.alive, state.complete) == (True, text in texts)
        assert state.logprob == pytest.approx(math.log(begins[text]))
    assert not start.advance_text(b"\xff").alive and not start.advance_text(b"\xe2").advance("é").alive


def test_words_of_several_characters_are_spelled_out():
    start = Parser(Grammar.from_string("S -> 'true' [0.5] | 'try' ' ' S [0.5]")).start()
    vocabulary = Vocabulary(["tr", "true", "ue", "y t", "x"])
    assert np.exp(start.logprobs(vocabulary)) == pytest.approx([1, 0.5, 0, 0, 0])
    assert start.advance_text("tr").allowed(vocabulary).tolist() == [False, False, True, True, False]
    assert start.advance("try").advance_text(" tr").advance_text("ue").complete
    assert not start.advance("tr").allowed(vocabulary).any()
    with pytest.raises(UnsupportedError, match="Vocabulary"):
        start.advance_text("tr").next_words()


def test_the_end_and_pieces_that_are_no_text():
    vocabulary = pickle.loads(pickle.dumps(Vocabulary(["a", None, "a"], end=2)))
    start = Parser(Grammar.from_string("S -> 'a' S [0.75] | 'a' [0.25]")).start()
    start.allowed(vocabulary)[:] = False
    assert start.allowed(vocabulary).tolist() == [True, False, False]
    assert np.exp(start.advance("a").logprobs(vocabulary)) == pytest.approx([0.75, 0, 0.25])
    assert start.allowed(Vocabulary([])).shape == (0,)


def test_mistakes():
    start = Parser(Grammar([Rule("S", (Terminal(1),))])).start()
    for call in (
        lambda: Vocabulary("abc"),
        lambda: Vocabulary({"a": 0}),
        lambda: Vocabulary([1]),
        lambda: Vocabulary(["a"], end=1),
        lambda: Vocabulary.from_tokenizer("gpt2"),
        lambda: start.allowed(["a"]),
        lambda: start.allowed(Vocabulary(["1"])),
    ):
        with pytest.raises(FastpcfgError):
            call()


def small_tokenizer(kind, text):
    transformers, tokenizers = pytest.importorskip("transformers"), pytest.importorskip("tokenizers")
    made = tokenizers.ByteLevelBPETokenizer() if kind == "bytes" else tokenizers.SentencePieceBPETokenizer()
    made.train_from_iterator([text], vocab_size=600, special_tokens=["<end>"], show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(made.to_str()), eos_token="<end>"
    )


@pytest.mark.parametrize("kind", ["bytes", "sentencepiece"])
def test_a_tokenizer_s_pieces_spell_its_text(kind):
    text = " naïve \u00ad 日本語 {x}\x7f" if kind == "bytes" else " naïve 日本語 {x}"
    tokenizer = small_tokenizer(kind, text)
    vocabulary = Vocabulary.from_tokenizer(tokenizer, size=1000)
    assert b"".join(vocabulary[index] for index in tokenizer.encode(text)) == text.encode()
    assert (len(vocabulary), vocabulary.end, vocabulary[0], vocabulary[999]) == (1000, 0, None, None)


def test_against_llguidance():
    llguidance, bridge = pytest.importorskip("llguidance"), pytest.importorskip("llguidance.hf")
    text = json_text(1000)
    tokenizer = small_tokenizer("bytes", text)
    peer = llguidance.LLMatcher(bridge.from_tokenizer(tokenizer), JSON_FOR_LLGUIDANCE)
    state, vocabulary = Parser(character_json()).start(), Vocabulary.from_tokenizer(tokenizer)
    for index in [*tokenizer.encode(text), vocabulary.end]:
        # Its own masks leave out all but one cutting of a text that is forced.
        theirs = [peer.validate_tokens([piece]) == 1 for piece in range(len(vocabulary))]
        theirs[vocabulary.end] = peer.is_accepting()
        assert state.allowed(vocabulary).tolist() == theirs
        if index != vocabulary.end:
            assert peer.consume_token(index)
            state = state.advance_text(vocabulary[index])
