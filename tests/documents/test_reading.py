import csv
import gzip
import io
import json
import random

import pytest

from fastpcfg import FastpcfgError, read_documents

ROWS = [("a1", 'She said, "go; now".\nHe left.'), ("b2", ""), ("c3", "Tea\tfor two")]


def table(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


CLEAN = table([("id", "text"), *ROWS])
SAVED = {
    "clean.csv": CLEAN,
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + table([("id", "text"), *ROWS], ";"),
    "tabs.txt": table([("id", "text"), *ROWS], "\t"),
    "quoted.csv": table([("id", "text"), *ROWS], quoting=csv.QUOTE_ALL),
    "title.csv": table([("Answers", ""), (), ("id", "text"), ("", ""), ROWS[0], (), *ROWS[1:], ("", "")]),
    "more.csv": table(
        [("", " Text", "ID", ""), *((n, text, name, "") for n, (name, text) in enumerate(ROWS))]
    ),
    "joined.csv": table([("id", "text"), ROWS[0], ("\ufeffid", "text"), *ROWS[1:]]).rstrip(),
    "lines.jsonl": "\n\n".join(json.dumps({"text": text or None, "id": name}) for name, text in ROWS),
}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, content):
    data = content.encode() if isinstance(content, str) else content
    with open(name, "wb") as stream:
        stream.write(gzip.compress(data) if name.endswith(".gz") else data)
    return name


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_it_is_saved(name):
    for file in saved(name, SAVED[name]), saved(f"{name}.gz", SAVED[name]):
        assert list(read_documents(file, text_column="text", id_column="id")) == ROWS
        names = [each for each, _ in read_documents(file, text_column="text")]
        assert names == [f"{file}:{row}" for row in (1, 2, 3)]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_whatever_the_csv_module_writes_is_read_back(delimiter, monkeypatch):
    monkeypatch.setattr("fastpcfg.text.chunks.CHUNK_BYTES", 7)
    choices = random.Random(0).choices
    rows = [(str(n), "".join(choices('ab é,;"\n\u2028', k=n % 12))) for n in range(300)]
    saved("any", table([("id", "text"), *rows], delimiter))
    assert list(read_documents("any", text_column="text", id_column="id")) == rows


def test_quotes_are_text_in_tsv_that_does_not_quote():
    texts = ['"Go," she said.', '"Never closed', "plain", 'ends with one"', '"Nor this']
    saved("raw.tsv", "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert [text for _, text in read_documents("raw.tsv", text_column="text")] == texts


def test_one_column_is_not_divided():
    saved("one.csv", 'text\nYes, well; no\n"A ""b"", c"\n')
    assert [text for _, text in read_documents("one.csv", text_column="text")] == [
        "Yes, well; no",
        'A "b", c',
    ]


def test_ids_keep_their_type_and_a_missing_one_is_the_row():
    saved("t.jsonl", '{"id": 12345678901234567891, "text": "a"}\n{"text": 5}\n{"id": 0}\n')
    with pytest.warns(UserWarning, match="without the key 'text'"):
        found = list(read_documents("t.jsonl", text_column="text", id_column="id"))
    assert found == [(12345678901234567891, "a"), ("t.jsonl:2", "5"), (0, "")]


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("t.csv", "id;body\n1;a\n", None, "is a table.*'id', 'body'"),
        ("t.txt", '\n{"id": 1, "body": "a"}\n', None, "is a table.*'id', 'body'"),
        ("t.txt", "id\ttext\n1\ta\n", None, "is a table.*'id', 'text'"),
        ("t.csv", "id,body\n1,text\n2,b\n", "text", "no column 'text'.*'id', 'body'"),
        ("t.jsonl", '{"id": 1, "body": "a"}\n', "text", "no column 'text'.*'id', 'body'"),
        ("t.csv", "text,text\na,b\n", "text", "more than one column"),
        ("t.csv", 'id,text\n1,"a\nb"\n2,Yes, no\n', "text", "line 4: the header has 2 cells and this row 3"),
        ("t.csv", "id,text\n1,a\nbroken\n", "text", "line 3: .*line break"),
        ("t.csv", 'id,text\n1,"open\n2,b\n', "text", "line 2: a cell opens with a double quote"),
        ("t.jsonl", '{"text": "a"}\n\n{"text": "cut', "text", "line 3: .*one whole object"),
        ("t.json", '[\n{"text": "a"}]', "text", "line 1: .*one whole object"),
        ("t.jsonl", '{"text": ["a"]}', "text", "holds a list"),
        ("t.json", '[\n{"text": "a"}]', None, "one whole object"),
        ("t.jsonl", '# notes\n{"text": "a"}', "text", "line 1: .*not '# notes'"),
        ("t.xlsx", "PK", "text", "CSV"),
    ],
)
def test_a_flaw_is_named(name, content, column, message):
    with pytest.raises(FastpcfgError, match=message):
        list(read_documents(saved(name, content), text_column=column))


def test_folders_patterns_and_lines(tmp_path):
    (tmp_path / "c" / "sub").mkdir(parents=True)
    files = {
        "b.txt": "One.\n\nTwo.",
        "sub/a.md": "{Three}",
        "README": "x",
        "p.png": b"\0\0",
        "m.csv": "text\nt",
    }
    for name, content in {**files, ".hidden": "x"}.items():
        saved(f"c/{name}", content)
    with pytest.warns(UserWarning, match="skipped") as skipped:
        assert [text for _, text in read_documents("c")] == ["One.\n\nTwo.", "{Three}"]
    assert len(skipped) == 3
    with pytest.warns(UserWarning, match="skipped"):
        assert [text for _, text in read_documents("c", text_column="text")] == ["t"]
    lines = [(name[-7:], text) for name, text in read_documents(["c/*.txt"], lines=True)]
    assert lines == [("b.txt:1", "One."), ("b.txt:2", ""), ("b.txt:3", "Two.")]
