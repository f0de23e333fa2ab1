import json
import math

import pytest

from fastpcfg.errors import TreeError
from fastpcfg.reranking import read_lists

ONE, TWO, THREE = "(S (N we) (V ran))", "(S (N we) (VP (V ran)))", "(S (V go))"
EXPECTED = [[(f"(ROOT {ONE})", -1.5), (f"(ROOT {TWO})", -2.0)], [], [(f"(ROOT {THREE})", -0.25)]]
FORMS = {
    "berkeley": f"-1.5\t( {ONE} )\n-2\t( {TWO} )\n\n-Infinity\t(())\n\n-2.5E-1\t( {THREE} )\n\n",
    "berkeley -tree_likelihood": f"-1.5\t( {ONE} )\n-2\t( {TWO} )\n\n\n-0.25\t( {THREE} )\n\n",
    "ec_format": f"2\t1\n-1.5\n(S1 {ONE} )\n-2\n(S1 {TWO} )\n\n0\t2\n\n1\t3\n-0.25\n(S1 {THREE} )\n",
    "reranked": f"2 1\n-1.5 -9\n(S1 {ONE})\n-2 -8\n(S1 {TWO})\n\n0 2\n\n1 d.3\n-0.25 -30\n(S1 {THREE})\n",
    "typed": f"\ufeff# lists\r\n\r\n -1.5 {ONE}\r\n-2 {TWO} \r\n\r\n\r\n(())\r\n \r\n-.25 {THREE}",
    "jsonl": "".join(
        json.dumps({"tree": None, "kbest": [{"tree": tree, "logprob": score} for tree, score in parses]})
        + "\n"
        for parses in EXPECTED
    ),
}


def read(tmp_path, text):
    (tmp_path / "lists").write_bytes(text.encode())
    return [
        [(str(parse.tree), parse.logprob) for parse in parses] for parses in read_lists(tmp_path / "lists")
    ]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_alike(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == EXPECTED


def test_berkeleys_blank_failures_keep_their_places(tmp_path):
    lists = read(tmp_path, f"\n-1\t( {ONE} )\n\n\n\n-2\t( {THREE} )\n\n\n")
    assert list(map(len, lists)) == [0, 1, 0, 0, 1, 0]


def test_bllips_scores_are_in_base_2(tmp_path):
    (parses,) = read(tmp_path, f"2\t1\n-1\n(S1 {ONE})\n-3\n(S1 {TWO})\n\n\n")
    assert [math.exp(score) for _, score in parses] == pytest.approx([1 / 2, 1 / 8])


def test_scores_are_optional(tmp_path):
    assert read(tmp_path, f"{ONE}\n{TWO}\n") == [[(tree, -math.inf) for tree, _ in EXPECTED[0]]]
    assert read(tmp_path, "\n") == []


@pytest.mark.parametrize(
    "text, message",
    [
        (f"My lists\n-1 {ONE}\n", "line 1: 'My lists' is not a score"),
        (f"-1,5 {ONE}\n", "line 1: '-1,5' is not a score"),
        (f"nan {ONE}\n", "line 1: expected a bracketed tree and a log probability"),
        (f"-1 {ONE}\n-2\n", "line 2: a score has no tree"),
        (f"-1\n-2 {ONE}\n", "line 2: a second score"),
        (f"3 id\n-1\n{ONE}\n", "line 1: it promises 3 trees, and 1 follow"),
        (f"-1 {ONE}\n-2 {THREE}\n", "line 1: .* different sentences"),
        (f"-1 {ONE}\n-2 (S (N we)\n(V ran))\n", "line 2: .*one tree a line"),
        ('{"tree": "(S (V go))"}\n', 'line 1: expected JSON with the key "kbest"'),
        ('{"kbest": [{"tree": 1}]}\n', "line 1: expected a bracketed tree"),
    ],
)
def test_a_flaw_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(TreeError, match=f"lists, {message}"):
        read(tmp_path, text)
