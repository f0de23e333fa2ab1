import os

import pytest
from click.testing import CliRunner
from every_kind import TREES, model_of
from tiny_encoders import encoder_folder, needs_torch

from fastpcfg.cli.distill import command


@pytest.fixture
def without_torch(tmp_path):
    (tmp_path / "trees.mrg").write_text("\n".join(map(str, TREES)))
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])}


@needs_torch
def test_a_student_is_taught_from_several_texts_and_parses_without_torch(
    run, tmp_path, monkeypatch, without_torch
):
    monkeypatch.chdir(tmp_path)
    model_of("markov").save("teacher.model")
    (tmp_path / "a.txt").write_text("The ption kized Bo. Bo kized.\n")
    (tmp_path / "b.txt").write_text("A ption kized.\n")
    arguments = "teacher.model trees.mrg --text a.txt b.txt -o fast.model --passes 1 --encoder"
    result = CliRunner().invoke(command, [*arguments.split(), encoder_folder()], catch_exceptions=False)
    assert "30 trees and 3 sentences" in result.stderr
    assert not (tmp_path / "fast.model.checkpoint").exists()
    parsed = run("parse", "-m", "fast.model", "--tokenized", input="Bo kized .", env=without_torch)
    assert parsed.stdout == "(ROOT (S (NP (NAME Bo)) (VP (V kized)) (. .)))\n"


@pytest.mark.parametrize(
    "arguments",
    ["train trees.mrg --kind transformer -o new.model", "distill a trees.mrg --text b -o new.model"],
)
def test_without_the_extra_the_message_says_what_to_install(run, without_torch, arguments):
    assert (
        "pip install 'fastpcfg[transformer]'" in run(*arguments.split(), env=without_torch, status=1).stderr
    )
