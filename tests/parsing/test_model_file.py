import json
import struct
import zlib

import numpy as np
import pytest
from examples import KITCHEN

from fastpcfg import Grammar, limits
from fastpcfg.errors import LimitError, ModelError
from fastpcfg.exact.model import grammar_from_archive, grammar_to_archive
from fastpcfg.models.kinds import load_model
from fastpcfg.parsing import model_file
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.model_file import is_model_file, read_archive, write_archive


@pytest.fixture
def path(tmp_path):
    archive = Archive({"name": "þ\udc80"}, {"grid": np.arange(6, dtype=">i4").reshape(2, 3).T})
    archive.put("inner", Archive({"size": 0}, {"none": np.zeros((0, 2)), "one": np.array(True)}))
    archive.put_symbols("labels", ["S", None, 3, ("A", ("B",))])
    write_archive(archive, tmp_path / "a.model")
    return tmp_path / "a.model"


def forge(path, header):
    """A file with a right checksum over any header."""
    body = header.encode()
    preamble = struct.pack("<IQII", model_file.VERSION, 32 + len(body), len(body), zlib.crc32(body))
    path.write_bytes(model_file.MAGIC + preamble + body)


def test_round_trip(path):
    archive = read_archive(path)
    assert archive.value("name", str) == "þ\udc80"
    assert archive.indices("grid", 6, 3, None).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert archive.symbols("labels") == ["S", None, 3, ("A", ("B",))]
    assert archive.part("inner").array("none", np.float64, 0, 2).shape == (0, 2)
    before = path.read_bytes()
    write_archive(archive, path)
    assert path.read_bytes() == before


def test_a_grammar_round_trips(path):
    grammar = Grammar.from_string(KITCHEN)
    write_archive(grammar_to_archive(grammar), path)
    assert grammar_from_archive(read_archive(path)) == grammar


def test_every_cut_and_every_changed_byte_is_noticed(path):
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            assert is_model_file(path)
            with pytest.raises(ModelError, match=r"damaged|newer"):
                read_archive(path)


def test_a_newer_file(path, monkeypatch):
    monkeypatch.setattr(model_file, "VERSION", 0)
    with pytest.raises(ModelError, match="upgrade"):
        load_model(path)


def test_an_unknown_kind(path):
    write_archive(Archive({"kind": "os:system"}), path)
    with pytest.raises(ModelError, match="upgrade"):
        load_model(path)


@pytest.mark.parametrize(
    "header",
    [
        *(
            json.dumps({"meta": {}, "arrays": [array]})
            for array in [["a", "<f8", [10**11]], ["a", "|O", [0]], ["a", "<i4", [-1]], ["a", [], 1], 5]
        ),
        "[]",
        "{",
        "[" * 100_000,
    ],
    ids=lambda header: header[-24:],
)
def test_a_forged_header(path, header):
    forge(path, header)
    with pytest.raises(ModelError, match="malformed"):
        read_archive(path)


def test_the_size_limit(path, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_BYTES", 100)
    with pytest.raises(LimitError):
        read_archive(path)


@pytest.mark.parametrize(
    "get",
    [
        lambda archive: archive.value("flag", int),
        lambda archive: archive.array("missing", np.int32),
        lambda archive: archive.array("ids", np.int64),
        lambda archive: archive.array("ids", np.int32, 2),
        lambda archive: archive.array("weights", np.float64),
        lambda archive: archive.indices("ids", 2),
        lambda archive: archive.offsets("ids", 2, 2),
        lambda archive: archive.put_symbols("labels", [object()]),
    ],
)
def test_getters_check(get):
    with pytest.raises(ModelError):
        get(Archive({"flag": True}, {"ids": np.array([0, 2, 1], np.int32), "weights": np.array([np.nan])}))


def test_a_grammar_file_is_no_model(path):
    path.write_text(KITCHEN)
    assert not is_model_file(path)
