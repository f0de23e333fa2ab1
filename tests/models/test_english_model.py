import re

import pytest

import fastpcfg
from fastpcfg.parser import ENGLISH_MODEL
from fastpcfg.parsing.model_file import read_archive


@pytest.fixture(scope="module")
def parser():
    return fastpcfg.load()


def strings(value):
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def test_it_holds_no_address_or_telephone_number():
    words = set(strings(read_archive(ENGLISH_MODEL).meta))
    assert {"the", "telephone"} <= words
    # The name of a word class has a zero for each digit.
    assert [word for word in words if re.search(r"\w@\w|\d{3}\D{0,5}(?!0000)\d{4}|www\.", word)] == []


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_a_sentence_in_any_case(parser, case):
    (parse,) = parser.parse_text(case("The president didn’t visit the new school."))
    assert {("S", 0, 9), ("NP", 0, 2), ("VP", 4, 8), ("NP", 5, 8)} <= set(parse.tree.spans())


def test_brackets_and_quotes_given_as_tokens(parser):
    tokens = ["He", "said", "“", "no", "”", "(", "twice", ")", "."]
    tags = dict(parser.parse(tokens).tree.pos())
    assert (tags["("], tags[")"]) == ("-LRB-", "-RRB-")
    assert {tags["“"], tags["”"]} <= {"``", "''", '"'}
