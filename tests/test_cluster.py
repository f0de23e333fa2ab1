import multiprocessing
import os
import signal
import socket
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count, islice

import pytest
from counted_parser import CountedParser
from examples import KITCHEN
from toy_treebank import toy_trees

from fastpcfg import FastpcfgError, Grammar, Parser, em, train
from fastpcfg.errors import DivergenceError, UnsupportedError
from fastpcfg.training import raw_corpus

GRAMMAR = Grammar.from_string(KITCHEN)
SENTENCES = [
    ["cooks", "fry", "rice", *["in", "pans"] * (at % 9), *["tofu"] * (at % 50 == 7)] for at in range(300)
]


def results(parses):
    return [(parse.tokens, parse.tree, parse.logprob, parse.error) for parse in parses]


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module", params=["threads", "processes", "dask", "dask's executor"])
def executor(request):
    if request.param.startswith("dask"):
        client = request.getfixturevalue("client")
        yield client if request.param == "dask" else client.get_executor()
        return
    spawn = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(2) if request.param == "threads" else ProcessPoolExecutor(2, spawn) as pool:
        yield pool


def test_parsing_equals_the_local_and_the_model_travels_once(executor, tmp_path):
    parser, sentences = CountedParser(GRAMMAR, tmp_path), [*SENTENCES, [], "a string"]
    assert results(parser.parse_many(sentences, executor=executor)) == results(parser.parse_many(sentences))
    assert parser.logprobs(sentences, executor=executor) == parser.logprobs(sentences)
    assert parser.arrivals() in ([[]] if isinstance(executor, ThreadPoolExecutor) else [[1], [1, 1]])


def test_documents_equal_the_local(executor):
    parser, texts = Parser(GRAMMAR), {f"d{at}": " ".join(words) for at, words in enumerate(SENTENCES[:50])}
    remote = list(parser.parse_documents(texts, executor=executor))
    assert results(remote) == results(parser.parse_many(SENTENCES[:50]))
    assert [(parse.document, parse.text) for parse in remote] == list(texts.items())


def test_an_endless_stream_is_read_lazily(executor):
    endless = (SENTENCES[at % 5] for at in count())
    assert all(parse.tree for parse in islice(Parser(GRAMMAR).parse_many(endless, executor=executor), 5))


def test_a_workers_error_is_raised_here(executor):
    with pytest.raises(DivergenceError):
        Parser(Grammar.from_string("S -> S | 'a'")).logprobs([["a"]], executor=executor)


def test_em_equals_the_local(executor, monkeypatch):
    monkeypatch.setattr(raw_corpus, "SHARD_SPANS", 5000)
    assert em(SENTENCES, GRAMMAR, iterations=2, executor=executor) == em(SENTENCES, GRAMMAR, iterations=2)


def test_a_killed_worker_is_survived(client):
    parser = Parser(GRAMMAR)
    parses = parser.parse_many(iter(SENTENCES * 10), executor=client)
    first = list(islice(parses, 3))
    os.kill(min(client.run(os.getpid).values()), getattr(signal, "SIGKILL", signal.SIGTERM))
    assert results([*first, *parses]) == results(parser.parse_many(SENTENCES * 10))
    client.wait_for_workers(2)


def test_the_commands(client, run, tmp_path):
    (tmp_path / "g.pcfg").write_text(KITCHEN)
    (tmp_path / "in.tok").write_text("".join(" ".join(tokens) + "\n" for tokens in SENTENCES))
    (tmp_path / "in.mrg").write_text("\n".join(map(str, toy_trees(60))))
    remote = "--scheduler", client.scheduler.address
    parse = "parse", "in.tok", "--tokenized", "-m", "g.pcfg"
    assert run(*parse, *remote).stdout == run(*parse).stdout
    for command in (
        ("em", "in.tok", "-m", "g.pcfg", "--iterations", 2),
        ("train", "in.mrg", "--option", "grammars=2", "--option", "passes=1"),
    ):
        run(*command, "-o", f"{command[0]}.here")
        run(*command, "-o", f"{command[0]}.there", *remote)
        assert (tmp_path / f"{command[0]}.here").read_bytes() == (
            tmp_path / f"{command[0]}.there"
        ).read_bytes()


def test_a_scheduler_that_is_not_there(run):
    pytest.importorskip("distributed")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        quickly = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
        assert (
            "cannot reach" in run("parse", "--scheduler", address, input="Hi.", status=1, env=quickly).stderr
        )


def test_what_cannot_use_an_executor():
    with pytest.raises(FastpcfgError, match="executor must be"):
        Parser(GRAMMAR).parse_many(SENTENCES, executor="tcp://127.0.0.1:8786")
    with ThreadPoolExecutor(1) as pool, pytest.raises(UnsupportedError, match="latent"):
        train(toy_trees(5), "plain", executor=pool)
