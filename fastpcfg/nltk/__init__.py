"""NLTK's parser classes on fastpcfg's kernels, and conversions of grammars and trees.

Every other name of NLTK's is handed on as it is, so that one import line serves.
"""

from typing import Any

import nltk
from nltk import (
    CFG,
    PCFG,
    Nonterminal,
    ProbabilisticProduction,
    ProbabilisticTree,
    Production,
    Tree,
    induce_pcfg,
    nonterminals,
)

from fastpcfg.nltk.grammars import grammar_from_nltk, grammar_to_nltk
from fastpcfg.nltk.parsers import (
    BottomUpChartParser,
    BottomUpLeftCornerChartParser,
    BottomUpProbabilisticChartParser,
    ChartParser,
    EarleyChartParser,
    InsideChartParser,
    LeftCornerChartParser,
    LongestChartParser,
    RandomChartParser,
    TopDownChartParser,
    UnsortedChartParser,
    ViterbiParser,
)
from fastpcfg.nltk.trees import tree_from_nltk, tree_to_nltk

__all__ = [
    "CFG",
    "PCFG",
    "BottomUpChartParser",
    "BottomUpLeftCornerChartParser",
    "BottomUpProbabilisticChartParser",
    "ChartParser",
    "EarleyChartParser",
    "InsideChartParser",
    "LeftCornerChartParser",
    "LongestChartParser",
    "Nonterminal",
    "ProbabilisticProduction",
    "ProbabilisticTree",
    "Production",
    "RandomChartParser",
    "TopDownChartParser",
    "Tree",
    "UnsortedChartParser",
    "ViterbiParser",
    "grammar_from_nltk",
    "grammar_to_nltk",
    "induce_pcfg",
    "nonterminals",
    "tree_from_nltk",
    "tree_to_nltk",
]
__all__ += [name for name in vars(nltk.parse) if name.endswith("Parser") and name not in __all__]


def __getattr__(name: str) -> Any:
    if name.startswith("_") or not hasattr(nltk, name):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(nltk, name)
