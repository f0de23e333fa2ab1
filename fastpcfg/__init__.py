"""A fast, exact probabilistic grammar engine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastpcfg.errors import FastpcfgError as FastpcfgError
    from fastpcfg.grammar.adjoining.grammar import TreeGrammar as TreeGrammar
    from fastpcfg.grammar.grammar import Grammar as Grammar
    from fastpcfg.models.kinds import train as train
    from fastpcfg.parser import Parser as Parser
    from fastpcfg.parser import load as load
    from fastpcfg.parsing.chart import Chart as Chart
    from fastpcfg.parsing.parse import Parse as Parse
    from fastpcfg.parsing.sentence import Lattice as Lattice
    from fastpcfg.parsing.sentence import Sentence as Sentence
    from fastpcfg.training.em import em as em
    from fastpcfg.trees.tree import Tree as Tree

# Imported on first use, so that each command pays only for what it needs.
_HOMES = {
    "Chart": "parsing.chart",
    "FastpcfgError": "errors",
    "Grammar": "grammar.grammar",
    "Lattice": "parsing.sentence",
    "Parse": "parsing.parse",
    "Parser": "parser",
    "Sentence": "parsing.sentence",
    "Tree": "trees.tree",
    "TreeGrammar": "grammar.adjoining.grammar",
    "em": "training.em",
    "load": "parser",
    "train": "models.kinds",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("fastpcfg")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastpcfg' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastpcfg.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
