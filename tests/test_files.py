import pytest

from fastpcfg import FastpcfgError, Grammar
from fastpcfg.text.chunks import read_tokenized
from fastpcfg.trees.brackets import read_trees

READERS = {
    "S -> 'a'\n": Grammar.load,
    "(S (N a))\n": lambda path, encoding: list(read_trees(path, encoding)),
    "cooks fry rice\n": lambda path, encoding: list(read_tokenized(path, encoding)),
}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", READERS)
def test_utf16_is_read_when_named_and_otherwise_refused(tmp_path, text, encoding):
    read, plain, wide = READERS[text], tmp_path / "plain", tmp_path / "wide"
    plain.write_text(text, "utf-8")
    wide.write_text(text, encoding)
    assert read(wide, encoding=encoding) == read(plain, encoding=None)
    with pytest.raises(FastpcfgError, match="utf-16"):
        read(wide, encoding=None)
