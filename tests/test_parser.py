import gc
import itertools
import math
import multiprocessing
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from brute_force import random_grammar
from examples import CATALAN, KITCHEN
from toy_treebank import toy_trees

import fastpcfg
from fastpcfg import FastpcfgError, Grammar, Parser, Sentence, Tree, limits
from fastpcfg.kernels.vector import AVAILABLE

SENTENCES = [("cooks fry rice" + " in pans" * count).split() for count in [3, 0, 9, 1, 20, 2] * 8]


@pytest.fixture(scope="module")
def kitchen():
    return Parser(Grammar.from_string(KITCHEN))


@pytest.fixture(scope="module")
def trained():
    return Parser(fastpcfg.train(toy_trees(60, 0), "markov"))


def results(parses):
    return [(parse.tree, parse.logprob, parse.error) for parse in parses]


def test_one_parser_on_many_threads(kitchen):
    expected = results(map(kitchen.parse, SENTENCES))
    with ThreadPoolExecutor(8) as pool:
        assert results(pool.map(Parser(kitchen.model.grammar).parse, SENTENCES)) == expected
    assert results(kitchen.parse_many(SENTENCES, threads=8)) == expected
    assert kitchen.logprobs(SENTENCES, threads=3) == [kitchen.chart(tokens).logprob for tokens in SENTENCES]


@pytest.mark.parametrize("method", sorted({"spawn", "fork"} & set(multiprocessing.get_all_start_methods())))
def test_a_used_parser_in_a_process_pool(kitchen, method):
    expected = results(kitchen.parse_many(SENTENCES, threads=2))
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        assert results(pool.map(kitchen.parse, SENTENCES, chunksize=12)) == expected


def test_a_trained_parser_pickles(trained):
    tokens = toy_trees(1, 5)[0].leaves()
    expected = results([trained.parse(tokens)])
    assert results([pickle.loads(pickle.dumps(trained)).parse(tokens)]) == expected


@pytest.mark.parametrize("threads", [1, 2])
def test_parse_many_reads_only_a_little_ahead(kitchen, threads):
    counter = itertools.count()
    parses = kitchen.parse_many((SENTENCES[1] for _ in counter), threads)
    assert all(parse.tree for parse in itertools.islice(parses, 5000))
    assert next(counter) < 5000 + 4000


def test_the_first_answer_needs_only_the_first_sentence(kitchen):
    def one_then_silence():
        yield SENTENCES[1]
        raise AssertionError("read ahead")

    assert next(kitchen.parse_many(one_then_silence())).tree


def test_a_list_that_the_caller_reuses(kitchen):
    def reusing():
        tokens = []
        for sentence in SENTENCES:
            tokens[:] = sentence
            yield tokens

    assert [parse.tree.leaves() for parse in kitchen.parse_many(reusing())] == SENTENCES


def test_a_bad_sentence_never_ends_a_batch(kitchen):
    good = SENTENCES[1]
    bad = {
        "not a string": "cooks fry rice",
        "NoneType": None,
        "empty": [],
        "hashable": [["cooks"]],
        "nan": [{"cooks": math.nan}],
        "2 tags": Sentence(good, ["NP", "V"]),
        "outside": Sentence(good, require=[(0, 9)]),
        "not a tag": Sentence(good, ["NP", "VERB", "NP"]),
        "the limit is": good + ["in", "pans"] * limits.SENTENCE_TOKENS,
    }
    parses = list(kitchen.parse_many([item for sentence in bad.values() for item in (sentence, good)]))
    assert all(parse.tree for parse in parses[1::2])
    for message, parse in zip(bad, parses[::2], strict=True):
        assert parse.tree is None
        assert message in parse.error


def test_a_string_is_never_parsed_by_character():
    parser = Parser(Grammar.from_string(CATALAN))
    for call in (
        parser.parse,
        parser.chart,
        parser.recognize,
        parser.logprobs,
        lambda text: [*parser.parse_many(text)],
    ):
        with pytest.raises(FastpcfgError, match="not a string"):
            call("aaa")


def test_a_chart_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "CHART_BYTES", 1 << 20)
    short, long, again = Parser(Grammar.from_string(CATALAN)).parse_many([["a"] * 5, ["a"] * 3000, ["a"] * 5])
    assert short.tree == again.tree is not None
    assert "3,000 tokens" in long.error


@pytest.mark.parametrize("token", ["", " ", "New York", "🙂", "(", "a\\"])
def test_a_trained_model_gives_any_token_one_leaf(trained, token):
    tokens = ["the", token, token, "."]
    tree = trained.parse(tokens).tree
    assert tree.leaves() == tokens
    assert len(Tree.from_string(str(tree)).leaves()) == 4


def test_a_trained_model_gives_a_tree_where_its_grammar_has_none():
    parser = Parser(fastpcfg.train([Tree.from_string("(ROOT (S (NP (D the) (N dog)) (V ran)))")], "plain"))
    parse = parser.parse(["the", "dog"] * 2)
    assert str(parse.tree) == "(ROOT (NP (D the) (N dog)) (NP (D the) (N dog)))"
    assert (parse.logprob, parse.error) == (-math.inf, None)


def test_running_text_keeps_its_offsets():
    text = "She isn't here (yet).\n\n“Where?” he asked."
    parses = list(fastpcfg.load().parse_text(text))
    assert [text[start:end] for start, end in parses[0].offsets] == [
        "She",
        "is",
        "n't",
        "here",
        "(",
        "yet",
        ")",
        ".",
    ]
    assert [len(parse.tree.leaves()) for parse in parses] == [8, 7]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("call", ["parse", "threads", "sum", "sparse"])
def test_ctrl_c_stops_a_long_parse(call):
    """Left alone, each of these calls would run for minutes."""
    rules = [f"S{a} -> S{b} S{c} | 'a'" for a, b, c in itertools.product(range(3), repeat=3)]
    parser, tokens = Parser(Grammar.from_string("\n".join(rules))), ["a"] * 2000
    calls = {
        "parse": lambda: parser.parse(tokens),
        "threads": lambda: list(parser.parse_many([tokens] * 9, threads=2)),
        "sum": lambda: parser.logprobs([tokens] * 9),
        "sparse": lambda: parser.parse(tokens, forbid=[("S1", 0, 2)]),
    }
    gc.collect()  # a finalizer of earlier garbage would swallow the interrupt
    before = threading.active_count()
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        calls[call]()
    timer.join()
    assert threading.active_count() == before
    assert parser.parse(["a", "a"]).tree


def test_every_instruction_set_gives_the_same_results(tmp_path):
    rng = random.Random(0)
    sentences = [rng.choices("ab", k=length) for length in range(1, 60, 4)]
    (tmp_path / "jobs").write_bytes(pickle.dumps([(random_grammar(seed), sentences) for seed in range(12)]))
    script = """
import pickle, fastpcfg
from fastpcfg.kernels.vector import lanes
print(lanes.__file__)
for grammar, sentences in pickle.load(open("jobs", "rb")):
    parser = fastpcfg.Parser(grammar)
    print([(str(parse.tree), parse.logprob) for parse in parser.parse_many(sentences)])
    pruned = fastpcfg.Parser(grammar, "coarse-to-fine", threshold=2).parse_many(sentences)
    print([(str(parse.tree), parse.items) for parse in pruned])
    print(parser.logprobs(sentences), parser.chart(sentences[3]).expected_counts())
print([str(parse.tree) for parse in fastpcfg.load().parse_text("Time flies like an arrow, they say.")])
"""
    outputs = set()
    for name in AVAILABLE:
        environment = {**os.environ, "FASTPCFG_SIMD": name}
        output = subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
        )
        module, rest = output.split("\n", 1)
        assert os.path.basename(os.path.dirname(module)) == name
        outputs.add(rest)
    assert len(outputs) == 1
