import random

import pytest

from fastpcfg.models.encoders.pieces import MAX_PIECES, MIN_WINDOW, PieceReader
from fastpcfg.models.encoders.word_pieces import WordPieces


def letters(word):
    return list(map(ord, word))


@pytest.mark.parametrize("window", [MIN_WINDOW + 2, 25, 64])
def test_every_word_is_read_once_in_a_window_that_fits(window):
    generator, reader = random.Random(window), PieceReader(letters, [1], [2], window)
    sentences = [
        ["a" * generator.randrange(12) + chr(0x4E00 + at) for at in range(length)]
        for length in (1, 200, 3, 40)
    ]
    batch = reader.read(sentences)
    assert list(map(chr, batch.pieces[batch.last_pieces])) == [
        word[-1] for words in sentences for word in words
    ]
    starts, stops = batch.window_offsets[:-1], batch.window_offsets[1:]
    assert (stops - starts).max() <= window
    assert {*batch.pieces[starts]} == {1} and {*batch.pieces[stops - 1]} == {2}


@pytest.mark.parametrize(
    ("word", "read"),
    [("-LRB-", "("), ("a-LRB-s-RRB-", "a(s)"), ("n’t", "n't"), ("``", "“"), ("jo@a.org", "xx@x.xxx")],
)
def test_spelling(word, read):
    assert PieceReader(letters, [], [], 64).spelled([word])[0][0] == tuple(letters(read))


def test_a_huge_word_costs_little():
    assert len(PieceReader(letters, [], [], 64).spelled(["a" * 10**6])[0][0]) == MAX_PIECES


def test_word_pieces_are_the_longest():
    pieces = ["[UNK]", "un", "unit", "##e", "##ed", "##d", "-", "cafe", "中", "国"]
    split = WordPieces(pieces, cased=False)
    found = [[pieces[at] for at in split(word)] for word in ("United", "un-CAFÉ", "中国", "unz", " ")]
    assert found == [["unit", "##ed"], ["un", "-", "cafe"], ["中", "国"], ["un", "[UNK]"], ["[UNK]"]]


def test_a_vowel_sign_continues_its_word():
    assert WordPieces(["[UNK]", "क", "ा", "##ाम"], cased=True)("काम") == [1, 3]
