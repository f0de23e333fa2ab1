import csv
import io
import json
import math
import os
import subprocess
import sys

import pytest
from examples import KITCHEN

from fastpcfg.cli.options import _usable_cores

MODEL = "-m", "kitchen.pcfg"
TABLE = 'id,text\n=a,"cooks fry rice\n\n  cooks fry  pans"\nb,\nc d/e,cooks fry tofu\n'
COLUMNS = "t.csv", "--text-column", "text", "--id-column", "id"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "kitchen.pcfg").write_text(KITCHEN)
    (tmp_path / "t.csv").write_text(TABLE)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("command", ["parse", "score"])
def test_each_record_has_its_place(run, command):
    found = records(run(command, *MODEL, *COLUMNS, "--format", "jsonl", "--threads", 3))
    assert [(each["document"], each["sentence"], each["text"], each["offsets"][-1]) for each in found] == [
        ("=a", 1, "cooks fry rice", [10, 14]),
        ("=a", 2, "cooks fry  pans", [29, 33]),
        ("c d/e", 1, "cooks fry tofu", [10, 14]),
    ]


def test_a_folder_of_tokenized_lines_keeps_every_line_and_not_its_output(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a").write_text("cooks fry rice\n\n")
    (tmp_path / "in" / "b").write_text("tofu")
    command = [sys.executable, "-m", "fastpcfg", "parse", *MODEL, "in", "--tokenized", "--lines"]
    with (tmp_path / "in" / "out").open("w") as out:
        errors = subprocess.run(command, cwd=tmp_path, stdout=out, stderr=subprocess.PIPE, text=True).stderr
    assert (tmp_path / "in" / "out").read_text().splitlines()[1:] == ["(())", "(())"]
    assert f"{os.path.join('in', 'b')}:1, line 1: " in errors


def test_rows_before_a_flaw_are_answered(run):
    result = run(
        "parse", *MODEL, "--text-column", "t", input="n,t\n" + "1,cooks fry rice\n" * 9 + "1,2,3", status=1
    )
    assert (len(result.stdout.splitlines()), "line 11" in result.stderr) == (9, True)
    assert "'id', 'text'" in run("parse", *MODEL, "t.csv", status=1).stderr


@pytest.mark.parametrize(
    ("options", "header", "row"),
    [
        (["parse", "--lines"], "", "cooks fry rice"),
        (["parse", "--text-column", "t"], "n;t\n", '1;"cooks fry\nrice"'),
        (["score", "--words", "--format", "jsonl", "--text-column", "t"], "", '{"t": "cooks fry rice"}'),
    ],
)
def test_each_document_of_a_pipe_is_answered_before_the_next(tmp_path, options, header, row):
    command, pipe = [sys.executable, "-m", "fastpcfg", *options, *MODEL, "--threads", "2"], subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdin=pipe, stdout=pipe, text=True) as process:
        for text in header + row, row, row:
            print(text, file=process.stdin, flush=True)
            assert "rice" in process.stdout.readline()


@pytest.mark.parametrize("format_name", ["conllu", "ud"])
def test_conllu_has_the_text_as_written(run, format_name):
    text = 'id\ttext\nx y/z\t"“I can’t,”\nshe  said.It rained."\n7\tYes\n'
    output = run("parse", "--format", format_name, "--text-column", "text", "--id-column", "id", input=text)
    sentences = pytest.importorskip("conllu").parse(output.stdout)
    assert [dict(each.metadata) for each in sentences] == [
        {"newdoc id": "x y/z", "sent_id": "x_y_z-1", "text": "“I can’t,” she said."},
        {"sent_id": "x_y_z-2", "text": "It rained."},
        {"newdoc id": "7", "sent_id": "7-1", "text": "Yes"},
    ]
    words = [word for each in sentences for word in each]
    assert (
        "".join(word["form"] + " " * (not word["misc"]) for word in words)
        == "“I can’t,” she said.It rained. Yes "
    )


def test_a_match_has_its_place_and_a_document_without_sentences_its_row(run, tmp_path):
    _, match = records(run("search", "VP", *MODEL, *COLUMNS, "--format", "jsonl"))
    assert [match[key] for key in ("document", "sentence", "text", "offsets", "context")] == [
        "=a",
        2,
        "fry  pans",
        [[24, 27], [29, 33]],
        "cooks fry  pans",
    ]
    (tmp_path / "patterns").write_text("nouns: NP\n")
    counts = run("search", "--patterns", "patterns", *MODEL, *COLUMNS).stdout
    assert counts.splitlines() == ["document,nouns,skipped", "'=a,4,0", "b,0,0", "c d/e,0,1"]


def test_words_join_to_the_text(run):
    text = "“I can’t,” she said.It was well-known . . . to\nus.\n"
    tokens = records(run("score", "--parts", "--format", "jsonl", input=text))
    words = records(run("score", "--surprisal", "--words", "--format", "jsonl", input=text))
    assert words[0]["words"] == ["“I", "can’t,”", "she", "said."]
    assert words[0]["entropy"][1] == tokens[0]["entropy"][5]
    for name in "surprisal", "lexical", "syntactic":
        assert words[0][name][1] == pytest.approx(sum(tokens[0][name][2:6]))
        assert [math.fsum(each[name]) for each in words] == pytest.approx(
            [sum(each[name]) for each in tokens]
        )
    rows = list(csv.DictReader(io.StringIO(run("score", "--words", input=text).stdout), delimiter="\t"))
    assert [float(row["surprisal"]) for row in rows] == [bits for each in words for bits in each["surprisal"]]
    joined = {}
    for row in rows:
        if row["end"] == "FALSE":
            joined[int(row["index"])] = (
                joined.get(int(row["index"]), "") + text[int(row["start"]) : int(row["stop"])]
            )
    assert joined == dict(enumerate(text.split(), 1))


def test_threads_change_no_byte(run):
    text = "".join("cooks fry rice" + " in pans" * (number % 5) + "\n" for number in range(200))
    one, many = (
        run("parse", *MODEL, "--lines", "--format", "jsonl", "--threads", n, input=text) for n in (1, 5)
    )
    assert one.stdout == many.stdout


def test_threads_default_to_the_cores_that_the_process_may_use(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0, 4, 5}, raising=False)
    assert _usable_cores() == 3


def test_a_grammar_over_characters_takes_a_document_as_one_sentence(run, tmp_path):
    (tmp_path / "list.gbnf").write_text('root ::= "{" ("a" " ")? "}"\n')
    (tmp_path / "a.json").write_text("{a }\n")
    (found,) = records(run("score", "-m", "list.gbnf", "a.json", "--words", "--format", "jsonl"))
    assert (found["text"], found["words"], found["surprisal"]) == (
        "{a }",
        ["{a", "}"],
        pytest.approx([1, 0, 0]),
    )
    lines = records(run("parse", "-m", "list.gbnf", "--lines", "--format", "jsonl", input="{}\n{a}\n"))
    assert [(each["document"], each["tree"] is None) for each in lines] == [("-:1", False), ("-:2", True)]


def test_documents_that_share_an_id_share_no_sent_id(run, tmp_path):
    (tmp_path / "t.csv").write_text('id,text\na b,"cooks fry\n\nrice"\nc,rice\na b,pans\na/b,cooks\n')
    lines = run("parse", *MODEL, *COLUMNS, "--format", "conllu").stdout.splitlines()
    ids = [line.removeprefix("# sent_id = ") for line in lines if "sent_id" in line]
    assert ids == ["a_b-1", "a_b-2", "c-1", "a_b-3", "a_b-4"]


@pytest.mark.parametrize("model", [MODEL, ()])
@pytest.mark.parametrize("name", ["t.csv", "rows.txt"])
def test_a_table_is_not_taken_for_tokenized_lines(run, tmp_path, model, name):
    (tmp_path / "rows.txt").write_text('{"id": 1, "text": "cooks fry rice"}\n')
    assert "Its columns are 'id', 'text'" in run("parse", *model, name, "--tokenized", status=1).stderr


def test_tokenized_json_is_for_a_grammar_of_json(run, tmp_path):
    (tmp_path / "json.pcfg").write_text("""S -> '{' '"text"' ':' '1' '}'""")
    (tmp_path / "a.jsonl").write_text('{ "text" : 1 }\n')
    assert run("parse", "-m", "json.pcfg", "a.jsonl", "--tokenized").stdout == '(S { "text" : 1 })\n'
