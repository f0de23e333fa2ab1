import json

import pytest

GOOD = "( (S (NP-SBJ-1 (PRP I)) (VP (VBD ran))))\n"
BAD = "( (S (NP I)) (VP ran))))\n"


@pytest.mark.parametrize(
    "command",
    [
        "train t -o m --kind plain",
        "rerank train t -o m",
        "convert t -o m",
        "eval t t",
        "search NP t",
        "score --trees t",
    ],
)
def test_a_command_fails_if_it_skips_most_trees(run, tmp_path, command):
    (tmp_path / "t").write_text(GOOD + BAD * 30)
    result = run(*command.split(), status=1)
    messages = result.stdout + result.stderr
    assert "line 31" in messages or "t:31" in messages
    assert "skipped 30 of 31" in messages
    assert not (tmp_path / "m").exists()


def test_stray_lines_are_no_skipped_trees(run):
    assert run("convert", input=f"A title\nand its author\n{GOOD}").stdout == GOOD


def test_keep_functions(run):
    kept = "(ROOT (S (NP-SBJ (PRP I)) (VP (VBD ran))))\n"
    assert run("convert", "--clean", "--keep-functions", input=GOOD).stdout == kept
    run("train", "-", "-o", "m", "--kind", "plain", "--keep-functions", input=GOOD)
    assert run("parse", "-m", "m", "--tokenized", input="I ran\n").stdout == kept
    scores = run("score", "-m", "m", "--trees", "--format", "jsonl", input=GOOD + kept).stdout.splitlines()
    assert json.loads(scores[0])["logprob"] == json.loads(scores[1])["logprob"] <= 0


def test_conllu_has_no_sentence_without_words(run, tmp_path):
    (tmp_path / "g.pcfg").write_text("S -> 'a' [0.5] | [0.5]")
    sentence = "# text = a\n1\ta\t_\t_\tS\t_\t0\troot\t_\t_\n\n"
    parsed = run("parse", "-m", "g.pcfg", "--tokenized", "--format", "conllu", input="\na\na\n")
    assert (
        parsed.stdout
        == f"# newdoc id = stdin\n# sent_id = stdin-2\n{sentence}# sent_id = stdin-3\n{sentence}"
    )
    assert run("convert", "--to", "conllu", input="(S a)\n(())\n(S a)").stdout == sentence * 2
    assert run("generate", "g.pcfg", "-n", 20, "--format", "conllu").stdout.replace(sentence, "") == ""
