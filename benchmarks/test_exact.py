"""Exact best trees, through the public API, each turned into a string."""

import subprocess
import sys
import time

import pytest
from timing import command

from fastpcfg import Grammar, Parser, load

GRAMMARS = ["h0v1", "h2v1", "h2v2"]


@pytest.mark.parametrize("name", GRAMMARS)
@pytest.mark.parametrize("call", ["parse_many", "parse"])
def test_against_the_yardstick(masc, seconds, report_on_masc, name, call):
    parser = Parser(Grammar.load(masc.rules(name)))
    parses = parser.parse_many if call == "parse_many" else lambda sentences: map(parser.parse, sentences)
    rate = len(masc.sentences) / seconds(lambda: [str(parse.tree) for parse in parses(masc.sentences)])
    report_on_masc(call, name, rate)
    assert [parse.logprob for parse in parses(masc.sentences)] == pytest.approx(masc.expected(name), abs=1e-6)


@pytest.mark.parametrize("name", [*GRAMMARS, "the English model"])
def test_two_threads(masc, in_turns, report, name):
    parser = load(masc.rules(name) if name in GRAMMARS else None)

    def on(threads):
        return lambda: [str(parse.tree) for parse in parser.parse_many(masc.sentences, threads)]

    one, two = in_turns(on(1), on(2), clock=time.perf_counter)
    report(f"two threads on {name}", one / two, "times one thread")


def test_peak_memory(masc, benchmark, report):
    arguments = "parse", masc.folder / "test40.sents", "--tokenized", "-m", masc.rules("h2v2"), "--threads", 1
    report("`fastpcfg parse` on h2v2, peak memory", benchmark.pedantic(command, arguments).megabytes, "MB")


def test_commandtalk(commandtalk, seconds, report):
    path, sentences, _ = commandtalk
    parser = Parser(Grammar.load(path))
    rate = len(sentences) / seconds(lambda: [str(parse.tree) for parse in parser.parse_many(sentences)])
    report("parse_many on CommandTalk", rate, "sentences a second")


def test_start_up(in_turns, report, tmp_path):
    def python(*arguments):
        program = [sys.executable, *arguments]
        return lambda: subprocess.run(
            program, input=b"The cat sat.", stdout=subprocess.DEVNULL, cwd=tmp_path, check=True
        )

    programs = python("-m", "fastpcfg", "parse"), python("-c", "import numpy")
    ours, numpy = in_turns(*programs, rounds=10, clock=time.perf_counter)
    measure = "`fastpcfg parse` of one sentence with the English model"
    report(measure, ours, "seconds")
    report(measure, ours / numpy, "times the time of importing NumPy")
