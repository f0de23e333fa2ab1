import pickle
import random
from itertools import count, islice

import pytest
from examples import KITCHEN

from fastpcfg import FastpcfgError, Grammar, Parser, limits
from fastpcfg.documents.passages import Passage, passages, running_sentences, tokenized_sentences
from fastpcfg.documents.sources import FileLayout
from fastpcfg.documents.words import written_words
from fastpcfg.text import chunks

PARSER = Parser(Grammar.from_string(KITCHEN))


def places(parses):
    return [(parse.document, parse.sentence, parse.text, parse.offsets, parse.tree) for parse in parses]


def test_each_parse_has_its_place():
    texts = {"a": "cooks fry", 7: " rice\n\ncooks  fry\nrice", "empty": None, "odd": b"rice"}
    first, second, third, odd = PARSER.parse_documents(texts)
    assert (first.document, first.tokens, second.document, second.tokens) == (
        "a",
        ["cooks", "fry"],
        7,
        ["rice"],
    )
    assert places([pickle.loads(pickle.dumps(third))]) == [
        (7, 2, "cooks  fry\nrice", [(7, 12), (14, 17), (18, 22)], PARSER.parse(third.tokens).tree)
    ]
    assert (odd.document, "bytes" in odd.error) == ("odd", True)
    assert [parse.document for parse in PARSER.parse_documents(["rice", "", "pans"])] == [0, 2]
    with pytest.raises(FastpcfgError, match="parse_text"):
        PARSER.parse_documents("cooks fry rice")


def test_a_column_of_pandas_has_its_index_as_ids():
    column = pytest.importorskip("pandas").Series(["rice", None, "pans"], index=["x", "y", "z"])
    assert [(parse.document, parse.text) for parse in PARSER.parse_documents(column)] == [
        ("x", "rice"),
        ("z", "pans"),
    ]


def test_batches_span_documents_and_read_lazily(monkeypatch):
    parser, sizes = Parser(Grammar.from_string(KITCHEN)), []
    best = parser.decoder.best
    monkeypatch.setattr(parser.decoder, "best", lambda batch: sizes.append(len(batch)) or best(batch))
    endless = ((number, "cooks fry rice") for number in count())
    assert [parse.document for parse in islice(parser.parse_documents(endless), 600)] == list(range(600))
    assert len(sizes) < 12


def test_threads_change_nothing():
    texts = [(number, "cooks fry rice" + " in pans" * (number % 4) + "\n\nrice") for number in range(60)]
    expected = places(PARSER.parse_documents(texts))
    assert places(PARSER.parse_documents(texts, threads=3)) == expected


@pytest.mark.parametrize("divide", [running_sentences, tokenized_sentences])
@pytest.mark.parametrize("chunk_bytes", [5, 1000])
def test_text_and_offsets_are_the_documents_own(tmp_path, monkeypatch, divide, chunk_bytes):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_bytes)
    pieces = ["It", "can’t", "“go”", "e\u0301", ". . .", ".", "Dr.", "😀", "a-b", *" " * 8, "\t", "\n", "\n"]
    text = "".join(random.Random(1).choices(pieces, k=1500))
    (tmp_path / "t").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    found = [
        each for each in passages(FileLayout().documents([tmp_path / "t"], False), divide) if each.tokens
    ]
    for passage in found:
        offsets = passage.offsets
        assert passage.text == text[offsets[0][0] : offsets[-1][1]]
        assert len(offsets) == len(passage.tokens)
        words = written_words(passage)
        assert [text[word.start : word.end] for word in words] == passage.text.split()
        assert [span for word in words for span in offsets[word.tokens]] == offsets
    assert "".join("".join(each.text.split()) for each in found) == "".join(text.split())


def test_offsets_count_a_line_that_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 20)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 8)
    (tmp_path / "t").write_text("a\n" + "x" * 99 + "\n" + "y" * 49 + "\nb\n")
    *_, last = passages(FileLayout().documents([tmp_path / "t"], False), tokenized_sentences)
    assert last == Passage(tmp_path / "t", 4, ["b"], "b", 152)
