import csv
import gzip
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from every_kind import model_of

from fastpcfg.cli import main
from fastpcfg.trees.formats import FORMATS

TREEBANK = "(S (N we) (V ran))\n(S (N we) (V sat))\n"
GRAMMAR = "S -> N V [1]\nN -> 'we' [1]\nV -> 'ran' [.5] | 'sat' [.5]\n"
WRITERS = {
    "em in.tok -m in.pcfg --iterations 1 -o": "grammar",
    "inspect in.pcfg --renormalize": "grammar",
    "convert in.pcfg -o": "grammar",
    "convert in.mrg -o": "treebank",
    "train in.mrg --kind plain -o": "model",
    "rerank train in.mrg --lists in.nbest -o": "model",
}
OTHERS = {
    "grammar": GRAMMAR,
    "treebank": TREEBANK,
    "prose": "(Reuters) We ran (and sat).\n",
    "counts": "apple fruit 3\npear fruit 5\n",
}


@pytest.fixture
def call(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"mrg": TREEBANK, "pcfg": GRAMMAR, "tok": "we ran\n"}.items():
        Path(f"in.{name}").write_text(text)
    Path("in.nbest").write_text(
        "".join(f"-1 (S (X {tree[3:]})\n-2 {tree}\n\n" for tree in TREEBANK.splitlines())
    )

    def call(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return call


@pytest.mark.parametrize("kind", [*OTHERS, "model"])
@pytest.mark.parametrize("command", WRITERS)
def test_an_output_replaces_only_its_own_kind(call, command, kind):
    out = Path("out")
    model_of("grammar").save(out) if kind == "model" else out.write_text("\n" + OTHERS[kind])
    before = out.read_bytes()
    if kind != WRITERS[command]:
        assert "--force" in call(f"{command} out", 1).stderr
        assert out.read_bytes() == before
    call(f"{command} out" + " --force" * (kind != WRITERS[command]))
    assert out.read_bytes() != before


@pytest.mark.parametrize("name", ["mrg", "mrg.gz", "json", "conllu", "tex", "svg", "tok", "rules", "lt"])
def test_a_conversion_can_be_repeated(call, name):
    Path("one.mrg").write_text(TREEBANK.splitlines()[0])
    source = "in.pcfg" if name in ("rules", "lt") else "one.mrg"
    call(f"convert {source} -o out.{name}")
    call(f"convert {source} -o out.{name}")


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"ptb", "indented", "json"}))
def test_a_format_that_loses_the_trees_does_not_replace_a_treebank(call, format):
    Path("gold.mrg.gz").write_bytes(gzip.compress(TREEBANK.encode()))
    assert "--force" in call(f"convert in.mrg --to {format} -o gold.mrg.gz", 1).stderr


@pytest.mark.parametrize("command", [command for command in WRITERS if WRITERS[command] == "grammar"])
def test_a_file_beside_the_output_is_kept(call, command):
    Path("out.lex").write_text("we\tN 1\n")
    assert "cannot write out.lex" in call(f"{command} out.rules", 1).stderr
    assert Path("out.lex").read_text() == "we\tN 1\n"
    assert not Path("out.rules").exists()


@pytest.mark.parametrize(
    "command",
    [
        "convert in.mrg --to conllu --heads mine -o mine",
        "train in.mrg --kind lexicalized --option heads=mine -o mine",
        "rerank train in.mrg --heads mine -o mine",
        "rerank train in.mrg --feature mine:S -o mine",
    ],
)
def test_not_even_force_replaces_a_file_that_an_option_reads(call, command):
    Path("mine").write_text("S = len\n" if "--feature" in command else "S left V\n")
    assert "also an input" in call(f"{command} --force", 1).stderr


@pytest.mark.parametrize("command", ["convert", "em - -m in.pcfg", "train -"])
def test_redirected_standard_input_is_an_input(call, command):
    with open("in.mrg") as source:
        line = [sys.executable, "-m", "fastpcfg", *command.split(), "--force", "-o", "in.mrg"]
        result = subprocess.run(line, stdin=source, capture_output=True, text=True)
    assert "also an input" in result.stderr
    assert Path("in.mrg").read_text() == TREEBANK


@pytest.mark.parametrize("damage", [lambda whole: whole[:-9], lambda whole: bytes(99), lambda whole: b""])
def test_a_damaged_checkpoint_starts_the_run_afresh(call, damage):
    call("em in.tok -m in.pcfg -o clean.pcfg")
    model_of("grammar").save("whole")
    Path("out.pcfg.checkpoint").write_bytes(damage(Path("whole").read_bytes()))
    with pytest.warns(UserWarning, match="damaged; starting afresh"):
        call("em in.tok -m in.pcfg -o out.pcfg")
    assert Path("out.pcfg").read_text() == Path("clean.pcfg").read_text()
    assert not Path("out.pcfg.checkpoint").exists()


def test_a_checkpoint_replaces_nothing_else(call):
    Path("out.pcfg.checkpoint").write_text("notes")
    assert "not a checkpoint" in call("em in.tok -m in.pcfg -o out.pcfg", 1).stderr
    assert "both the output" in call("train in.mrg -o out --option checkpoint=out", 1).stderr


@pytest.mark.parametrize("format, separator", [("csv", ","), ("tsv", "\t")])
def test_no_cell_is_a_formula(run, tmp_path, format, separator):
    formulas, others = ["=1+1", "+44", "@SUM(A1)", "-2+3", "'=x"], ["-", "--", "'s", "a=b"]
    (tmp_path / "g.pcfg").write_text("S -> " + " ".join(f'"{word}"' for word in formulas + others) + " [1]")
    text = " ".join(formulas + others)
    table = run("score", "--tokenized", "-m", "g.pcfg", "--format", format, input=text).stdout
    words = [row["word"] for row in csv.DictReader(table.splitlines(), delimiter=separator)]
    assert words == [*(f"'{word}" for word in formulas), *others, "</s>"]
