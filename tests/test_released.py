"""What the docs and the files of a release promise."""

import json
import pkgutil
import tarfile
from importlib import import_module

import pytest

import fastpcfg

# Every name that the docs of a release show, by its module.
RELEASED_NAMES = {
    "": "Chart FastpcfgError Grammar Lattice Parse Parser Sentence Tree TreeGrammar em load train",
    ".dense": "RuleScores SpanScores",
    ".errors": "DivergenceError FastpcfgError GrammarError LimitError ModelError TreeError UnsupportedError",
    ".evaluation.parseval": "evaluate",
    ".evaluation.significance": "paired_bootstrap",
    ".grammar.hmm": "HMM",
    ".grammar.rules": "Rule Terminal",
    ".kernels.vector": "AVAILABLE INSTRUCTION_SET",
    ".limits": """CHART_BYTES CYCLE_SYMBOLS ELEMENTARY_TREE_DEPTH GENERATED_NODES GRAMMAR_BYTES
        LABELS_ON_ONE_SPAN LATENT_CHART_TOKENS LEXICALIZED_CATEGORIES LEXICALIZED_CHART_TOKENS LINEAR_TOKENS
        LINE_CHARACTERS MODEL_BYTES NORMAL_FORM_RULES PARSED_NODES PATTERN_PARTS PICTURED_CHART_TOKENS
        RANDOM_GRAMMAR_RULES RERANKED_TREES RUNNING_SENTENCE_TOKENS SENTENCE_TOKENS WRAPPING_TOKENS""",
    ".nltk": "InsideChartParser ViterbiParser grammar_from_nltk grammar_to_nltk tree_from_nltk tree_to_nltk",
    ".parsing.model": "Model",
    ".reranking": "Reranker load_reranker oracle_trees read_lists train_reranked train_reranker",
    ".spacy": "NonConstituentError",
    ".text.sentences": "split stream",
    ".training.random_grammar": "random_grammar",
    ".trees.brackets": "read_trees",
    ".trees.chart_picture": "chart_svg draw_chart",
    ".trees.chunks": "chunks",
    ".trees.cleaning": "clean read_treebank",
    ".trees.dependencies": "attachment_scores dependencies to_conllu",
    ".trees.elementary": "derive",
    ".trees.formats": "FORMATS",
    ".trees.heads": "ENGLISH HeadRules",
    ".trees.search": "search",
    ".trees.tree": "fold",
}


@pytest.mark.parametrize("module", RELEASED_NAMES)
def test_released_names_import(module):
    if module == ".spacy":
        pytest.importorskip("spacy")
    found = import_module(f"fastpcfg{module}")
    assert [name for name in RELEASED_NAMES[module].split() if not hasattr(found, name)] == []


def test_every_export_imports():
    packages = [info.name for info in pkgutil.iter_modules(fastpcfg.__path__, "fastpcfg.") if info.ispkg]
    for package in ["fastpcfg", *set(packages) - {"fastpcfg.spacy", "fastpcfg.torch"}]:
        found = import_module(package)
        assert [name for name in getattr(found, "__all__", ()) if not hasattr(found, name)] == []


def test_released_files_open_and_give_their_recorded_trees(data, tmp_path):
    releases = sorted((data / "released").glob("*.tar.xz"))
    assert releases
    for release in releases:
        folder = tmp_path / release.name
        with tarfile.open(release) as archive:
            archive.extractall(folder, filter="data")
        rows = list(map(json.loads, (folder / "expected.jsonl").read_text("utf-8").splitlines()))
        parsers = {name: fastpcfg.load(folder / name) for name in {row["file"] for row in rows}}
        assert {path.name for path in folder.glob("*.model")} <= parsers.keys()
        for row in rows:
            assert str(parsers[row["file"]].parse(row["tokens"]).tree) == row["tree"], row["file"]
