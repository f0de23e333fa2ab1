"""Kills, full disks, scarce memory, forks, threads and Ctrl-C lose nothing."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from every_kind import KINDS, TREES, model_of, sentences_for
from examples import CATALAN, KITCHEN

from fastpcfg import Grammar, Parser
from fastpcfg.exact.model import GrammarModel
from fastpcfg.models.kinds import load_model

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals, devices and rlimits")

# Each command that writes a file: its input, its output, and its arguments up to the output's name.
WRITERS = {
    "train": ("trees.mrg", "old.model", "train trees.mrg --kind markov -o"),
    "train-latent": ("trees.mrg", "old.model", "train trees.mrg --option grammars=1 --option passes=1 -o"),
    "rerank": ("trees.mrg", "old.model", "rerank train trees.mrg --kind markov --folds 2 -o"),
    "em": ("words.tok", "old.pcfg", "em words.tok -m kitchen.pcfg --iterations 2 -o"),
    "convert-trees": ("trees.mrg", "old.mrg", "convert trees.mrg -o"),
    "convert-grammar": ("kitchen.pcfg", "old.pcfg", "convert kitchen.pcfg -o"),
}
KILLED_AT_RENAME = """
import os, signal
def kill(event, arguments):
    if event == "os.rename" and os.path.basename(arguments[1]) == {output!r}:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "trees.mrg").write_text("".join(f"{tree}\n" for tree in TREES))
    (tmp_path / "words.tok").write_text("cooks fry rice in pans\n")
    for name in "kitchen.pcfg", "old.pcfg":
        (tmp_path / name).write_text(KITCHEN)
    (tmp_path / "old.mrg").write_text("(S (N old))\n")
    model_of("plain").save(tmp_path / "old.model")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def command_after(prelude, arguments, folder, stdout=subprocess.PIPE):
    script = f"import sys\n{prelude}\nfrom fastpcfg.cli import main\nmain()"
    command = [sys.executable, "-B", "-c", script, *arguments.split()]
    buffered = {**os.environ, "PYTHONUNBUFFERED": ""}
    result = subprocess.run(
        command, cwd=folder, env=buffered, stdout=stdout, stderr=subprocess.PIPE, text=True
    )
    assert "Traceback" not in result.stderr and "Exception" not in result.stderr, result.stderr
    return result


@linux
@pytest.mark.parametrize("writer", ["train-latent", "rerank", "em"])
def test_a_kill_at_the_last_moment_leaves_the_old_file_and_the_run_can_be_repeated(folder, writer):
    _, output, arguments = WRITERS[writer]
    old = (folder / output).read_bytes()
    killed = command_after(KILLED_AT_RENAME.format(output=output), f"{arguments} {output}", folder)
    assert killed.returncode == -signal.SIGKILL
    assert (folder / output).read_bytes() == old
    assert command_after("", f"{arguments} {output}", folder).returncode == 0
    assert (folder / output).read_bytes() != old


@linux
@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_is_reported_and_changes_nothing(folder, writer):
    _, output, arguments = WRITERS[writer]
    before = contents(folder)
    result = command_after(FULL_DISK, f"{arguments} {output}", folder)
    assert result.returncode == 1 and output in result.stderr and "File too large" in result.stderr
    assert contents(folder) == before


@linux
def test_a_full_disk_never_leaves_a_new_lexicon_beside_old_rules(folder):
    (folder / "big.pcfg").write_text("".join(f"S -> A{n} A{n}\n" for n in range(20)) + "A0 -> 'a'")
    Grammar.from_string("S -> A A [1]\nA -> 'old' [1]").save(folder / "old.rules")
    before = contents(folder)
    assert "too large" in command_after(FULL_DISK, "convert big.pcfg --normalize -o old.rules", folder).stderr
    assert contents(folder) == before


@linux
@pytest.mark.parametrize("arguments", ["parse words.tok -m kitchen.pcfg", "convert trees.mrg"])
def test_a_full_standard_output_is_reported_once(folder, arguments):
    with open("/dev/full", "w") as full:
        result = command_after("", arguments, folder, full)
    assert result.returncode == 1 and result.stderr.count("No space") == 1


@pytest.mark.parametrize("writer", sorted(WRITERS.keys() - {"train-latent"}))
def test_a_bad_output_is_refused_before_the_input_is_read(run, folder, writer):
    source, output, arguments = WRITERS[writer]
    (folder / source).write_bytes(b"\xff")
    before = contents(folder)
    assert "also an input" in run(*arguments.split(), f"./{source}", status=1).stderr
    assert "does not exist" in run(*arguments.split(), f"missing/{output}", status=1).stderr
    assert contents(folder) == before


@linux
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="AddressSanitizer reserves terabytes")
def test_running_out_of_memory_costs_one_sentence(tmp_path):
    script = f"""
import resource, fastpcfg
grammar = fastpcfg.Grammar.from_string({CATALAN!r})
parsers = [fastpcfg.Parser(grammar, search) for search in {list(GrammarModel.searches)!r}]
short = [parser.parse(["a"] * 5).tree for parser in parsers]
chart = parsers[0].chart(["a"] * 4000)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (8 << 20),) * 2)
for parser, tree in zip(parsers, short):
    long, after = parser.parse_many([["a"] * 4000, ["a"] * 5])
    assert long.error and after.tree == tree, parser
if chart.error and chart.logprob != chart.logprob:
    print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "refused\n"


def answers(parser, sentences, threads=1):
    parses = [(parse.tree, parse.logprob) for parse in parser.parse_many(sentences, threads)]
    return parses, [] if parser.model.kind == "loglinear" else parser.logprobs(sentences, threads)


@pytest.mark.parametrize("kind", KINDS)
def test_threads_share_a_parser_from_its_first_use(kind, tmp_path):
    model_of(kind).save(tmp_path / "fresh.model")
    sentences = sentences_for(kind) * 3
    for search in model_of(kind).searches:
        expected = answers(Parser(model_of(kind), search), sentences)
        parser = Parser(load_model(tmp_path / "fresh.model"), search)
        with ThreadPoolExecutor(8) as pool:
            for parses, totals in pool.map(answers, [parser] * 8, [sentences] * 8):
                assert parses == expected[0] and totals == pytest.approx(expected[1])


@linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_a_used_parser_works_after_a_fork(kind):
    parsers, sentences = (
        [Parser(model_of(kind), name) for name in model_of(kind).searches],
        sentences_for(kind),
    )
    expected = [answers(parser, sentences, threads=2)[0] for parser in parsers]

    def again():
        assert [answers(parser, sentences, threads=2)[0] for parser in parsers] == expected

    child = multiprocessing.get_context("fork").Process(target=again, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@linux
@pytest.mark.parametrize("search", GrammarModel.searches)
def test_ctrl_c_stops_every_search(search):
    """Left alone, this would run for minutes."""
    parser = Parser(Grammar.from_string(CATALAN), search)
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        list(parser.parse_many([["a"] * 2000] * 200, threads=2))
    timer.join()
    assert parser.parse(["a", "a"]).tree
