"""Long input with few parses, and stepping. The peers are Lark, genlm-grammar and llguidance."""

import gc
import inspect
import shlex
import subprocess
import sys

import pytest
from formal_languages import (
    ARITHMETIC,
    JSON_FOR_LLGUIDANCE,
    TWO_AHEAD,
    arithmetic_tokens,
    character_json,
    in_lark,
    json_grammar,
    json_text,
    json_tokens,
    lark_python,
)
from one_kernel import parser_on
from timing import consume, timed

from fastpcfg import Grammar, Parser, Terminal, Vocabulary

LONG = {
    "JSON, left recursion": (json_grammar("left"), json_tokens),
    "JSON, right recursion": (json_grammar("right"), json_tokens),
    "arithmetic, left recursion": (Grammar.from_string(ARITHMETIC["left"]), arithmetic_tokens),
    "arithmetic, right recursion": (Grammar.from_string(ARITHMETIC["right"]), arithmetic_tokens),
    "right recursion that needs two tokens of lookahead": (
        Grammar.from_string(TWO_AHEAD + " | '(' A ')'"),
        lambda count: [*"a" * count, "b"],
    ),
}
# The growth of the greatest resident memory over one parse, and the whole of it, in kB.
PEAK = """
import re, sys, fastpcfg
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
parser, tokens = fastpcfg.load(sys.argv[1]), [sys.intern(line.strip()) for line in sys.stdin]
parser.parse(tokens[:100])
before = peak()
assert parser.parse(tokens).tree
print(peak() - before, peak())
"""


@pytest.fixture
def in_turns(in_turns):
    """Nobody pays for collecting another's garbage."""
    return lambda *functions, **options: in_turns(
        *(step for each in functions for step in (gc.collect, each)), **options
    )[1::2]


def lexed_once(lark, grammar, tokens, algorithm):
    """Lark's parser alone: like ours, it is handed the tokens."""
    peer = lark.Lark(in_lark(grammar), parser=algorithm, lexer="basic")
    return without_lexing(peer, list(peer.lex("".join(tokens))))


def without_lexing(peer, lexed):
    class Lexed:
        def lex(self, _):
            return iter(lexed)

    return lambda: peer.parser.parser.parse(Lexed(), peer.options.start[0])


@pytest.mark.parametrize("algorithm", ["earley", "lalr"])
def test_json_beside_lark(algorithm, in_turns, report):
    lark, grammar, tokens = pytest.importorskip("lark"), json_grammar(), json_tokens(20_000)
    parser = Parser(grammar)
    ours, theirs = in_turns(lambda: parser.parse(tokens), lexed_once(lark, grammar, tokens, algorithm))
    assert parser.parse(tokens).tree
    name = {"earley": "Earley", "lalr": "LALR"}[algorithm]
    report("parse, 20,000 tokens of JSON", theirs / ours, f"times Lark's {name}")


def test_python_beside_lark(in_turns, report):
    pytest.importorskip("lark")
    peer, grammar = lark_python()
    lexed = list(peer.lex(inspect.getsource(shlex)))
    parser, tokens = Parser(grammar), [token.type for token in lexed]
    ours, theirs = in_turns(lambda: parser.parse(tokens), without_lexing(peer, lexed), rounds=2)
    assert parser.parse(tokens).tree
    report(f"parse, {len(tokens):,} tokens of Python", theirs / ours, "times Lark's Earley")


@pytest.mark.parametrize("name", LONG)
def test_ten_times_the_tokens(name, in_turns, report, tmp_path):
    grammar, tokens_of = LONG[name]
    parser, few, many = Parser(grammar), tokens_of(100_000), tokens_of(1_000_000)
    small, large = in_turns(lambda: parser.parse(few), lambda: parser.parse(many), rounds=3)
    report(f"a million tokens, {name}", large, "s")
    report(f"a million tokens, {name}", large / small, "times the time of 100,000")
    if sys.platform == "linux":
        grammar.save(path := tmp_path / "long.cfg")
        program = [sys.executable, "-c", PEAK, str(path)]
        (less, _), (more, whole) = (
            map(
                int,
                subprocess.check_output(program, input="\n".join(tokens), text=True, cwd=tmp_path).split(),
            )
            for tokens in (few, many)
        )
        report(f"a million tokens, {name}", more / less, "times the memory")
        report(f"a million tokens, {name}", whole * 1024 / 1e6, "MB for the process")


def test_next_words_beside_genlm(seconds, report):
    grammar, text = character_json(), json_text(3000)

    def read():
        # A new parser each time, so that compiling counts and nothing is remembered.
        state = Parser(grammar).start()
        for character in text:
            assert state.next_words()[character]
            state = state.advance(character)

    ours = seconds(read)
    report("next_words at each of 3,000 characters of JSON", 1000 * ours, "ms")
    genlm = pytest.importorskip("genlm.grammar")
    # Its default parser underflows on a text this long.
    rescaled = pytest.importorskip("genlm.grammar.parse.earley_rescaled")
    rules = genlm.CFG(genlm.Float, grammar.start, set(grammar.terminals))
    for lhs, rhs, weight in grammar.rules:
        rules.add(weight, lhs, *(item.word if isinstance(item, Terminal) else item for item in rhs))
    peer = rescaled.EarleyLM(rules)
    theirs = timed(consume, (peer.p_next(tuple(text[:at])) for at in range(len(text))))[1]
    report("next_words at each of 3,000 characters of JSON", theirs / ours, "times genlm-grammar")


def test_masks_beside_llguidance(in_turns, report):
    llguidance, bridge = pytest.importorskip("llguidance"), pytest.importorskip("llguidance.hf")
    bitmasks = pytest.importorskip("llguidance.numpy")
    tokenizer = pytest.importorskip("transformers").AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    grammar, pieces = character_json(), tokenizer.encode(json_text(2500))
    vocabulary, their_vocabulary = Vocabulary.from_tokenizer(tokenizer), bridge.from_tokenizer(tokenizer)

    # Both compile the grammar anew for each text.
    def stepping(answer):
        state = Parser(grammar).start()
        for piece in pieces:
            getattr(state, answer)(vocabulary)
            state = state.advance_text(vocabulary[piece])
        assert state.complete

    def peer():
        matcher = llguidance.LLMatcher(their_vocabulary, JSON_FOR_LLGUIDANCE)
        mask = bitmasks.allocate_token_bitmask(1, len(vocabulary))
        for piece in pieces:
            bitmasks.fill_next_token_bitmask(matcher, mask)
            assert matcher.consume_token(piece)

    masks, weights, theirs = in_turns(lambda: stepping("allowed"), lambda: stepping("logprobs"), peer)
    measure = "GPT-2's vocabulary, mean over a JSON text"
    report(f"allowed, {measure}", 1000 * masks / len(pieces), "ms")
    report(f"allowed, {measure}", theirs / masks, "times llguidance")
    report(f"logprobs, {measure}", 1000 * weights / len(pieces), "ms")


def test_commandtalk_beside_all_spans(commandtalk, in_turns, report):
    path, sentences, _ = commandtalk
    grammar = Grammar.load(path, encoding="latin-1")

    def parse_with(parser):
        consume(parser.parse_many(sentences))

    ours, theirs = Parser(grammar), parser_on("cells", grammar)
    times = in_turns(
        lambda: parse_with(ours),
        lambda: parse_with(theirs),
        lambda: parse_with(Parser(grammar)),
        lambda: parse_with(parser_on("cells", grammar)),
    )
    report("CommandTalk by the default search", times[1] / times[0], "times the chart of all spans")
    report("CommandTalk by the default search", times[3] / times[2], "times with compiling")
