"""Choosing among a parser's best trees by features of the whole tree. docs/reranking.md is the manual."""

from fastpcfg.evaluation.oracle import oracle_trees
from fastpcfg.reranking.lists import read_lists
from fastpcfg.reranking.model import RerankedModel, load_reranker
from fastpcfg.reranking.reranker import Reranker
from fastpcfg.reranking.training import train_reranked, train_reranker

__all__ = [
    "RerankedModel",
    "Reranker",
    "load_reranker",
    "oracle_trees",
    "read_lists",
    "train_reranked",
    "train_reranker",
]
