import os
import subprocess
import sys

import pytest

import fastpcfg
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.kernels.vector import AVAILABLE
from fastpcfg.trees.cleaning import read_treebank

ODD_TEXT = [
    "STOCKS FALL AS FED RAISES RATES AGAIN",
    "lol i dunno if john is coming to paris tmrw",
    "See https://example.org/a?b=1 for more 🙂 🙂 !!!",
    "! ! ! ? ? ... ---",
    "我 喜欢 猫 。",
    "I saw a man " + "in the park near a river , " * 28,
]


def test_odd_text_gets_whole_trees():
    sentences = [text.split() for text in ODD_TEXT]
    parses = list(fastpcfg.load().parse_many(sentences))
    assert [parse.tree.leaves() for parse in parses] == sentences
    assert all(-1e4 < parse.logprob <= 1e-4 for parse in parses)
    assert ("SBAR", 2, 7) in parses[0].tree.spans()
    assert ("PP", 7, 10) in parses[1].tree.spans() or ("PP", 7, 9) in parses[1].tree.spans()


def test_accuracy_on_held_out_text(data):
    gold = read_treebank(data / "masc" / "dev.mrg")
    parses = fastpcfg.load().parse_many([tree.leaves() for tree in gold])
    assert evaluate(gold, [parse.tree for parse in parses]).f1 > 89


def test_every_instruction_set_gives_the_same_parses(run):
    def parse(name):
        arguments = ("parse", "--tokenized", "--format", "jsonl")
        return run(*arguments, input="\n".join(ODD_TEXT), env={"FASTPCFG_SIMD": name}).stdout

    assert len(set(map(parse, AVAILABLE))) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="AddressSanitizer reserves terabytes")
def test_a_long_sentence_fits_in_little_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)); import fastpcfg;"
        "print(len(fastpcfg.load().parse('cats and dogs run in parks , and'.split() * 50).tree.leaves()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "400\n"
