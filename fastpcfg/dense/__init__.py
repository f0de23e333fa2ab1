"""A back end for other tools: batches of NumPy arrays in and out."""

from fastpcfg.dense.low_rank import LowRankMarginals, LowRankScores
from fastpcfg.dense.rules import RuleMarginals, RuleScores
from fastpcfg.dense.spans import SpanMarginals, SpanScores
from fastpcfg.dense.trees import TreeBatch

__all__ = [
    "LowRankMarginals",
    "LowRankScores",
    "RuleMarginals",
    "RuleScores",
    "SpanMarginals",
    "SpanScores",
    "TreeBatch",
]
