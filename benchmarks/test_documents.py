"""One-line documents against plain `parse` of the same sentences, and what the parts of surprisal cost."""

import csv
import json
import os
from itertools import cycle, islice

import pytest
from timing import command, consume

import fastpcfg
from fastpcfg.text import split

DOCUMENTS = int(os.environ.get("FASTPCFG_DOCUMENTS", "100000"))
OPTIONS = {
    "lines.txt": ["--lines"],
    "rows.csv": ["--text-column", "text", "--id-column", "id"],
    "rows.jsonl": ["--text-column", "text", "--id-column", "id"],
}


@pytest.fixture(scope="module")
def sentences(masc):
    lines = (" ".join(tokens) for tokens in masc.sentences)
    return [line for line in lines if len(split(line)) == 1]


def write_corpus(folder, sentences, size):
    folder.mkdir()
    texts = list(islice(cycle(sentences), size))
    (folder / "plain.txt").write_text("\n\n".join(texts), "utf-8")
    (folder / "lines.txt").write_text("\n".join(texts), "utf-8")
    records = (json.dumps({"id": number, "text": text}) for number, text in enumerate(texts))
    (folder / "rows.jsonl").write_text("\n".join(records), "utf-8")
    with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("id", "text"), *enumerate(texts)])
    return folder


def test_one_line_documents(sentences, tmp_path, benchmark, report):
    large = write_corpus(tmp_path / "large", sentences, DOCUMENTS)
    small = write_corpus(tmp_path / "small", sentences, DOCUMENTS // 10)
    plain = benchmark.pedantic(lambda: command("parse", "plain.txt", "--threads", 1, cwd=large))
    for name, options in OPTIONS.items():
        many, few = (command("parse", name, *options, "--threads", 1, cwd=each) for each in (large, small))
        assert many.output == plain.output
        measure = f"{DOCUMENTS:,} one-line documents in {name}"
        report(measure, plain.seconds / many.seconds, "times the speed of plain parse")
        report(measure, many.megabytes / few.megabytes, "times the memory of a tenth as many")


def test_parts_of_surprisal(masc, in_turns, report):
    model, sample = fastpcfg.load().language_model, masc.sentences[:40]
    whole, parts = in_turns(
        lambda: consume(map(model.surprisal, sample)),
        lambda: consume(map(model.surprisal_parts, sample)),
        rounds=2,
    )
    report(
        "surprisal with its parts and entropy, English model", parts / whole, "times the cost of surprisal"
    )
