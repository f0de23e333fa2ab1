"""Parsers that are held to one kernel, so that tests reach each on small grammars."""

from fastpcfg import Parser
from fastpcfg.exact.semirings import WARM_UP_SPANS

KERNELS = ["lanes", "cells"]


def parser_on(kernel, grammar):
    parser = Parser(grammar)
    model = parser.model
    model.engine.left_to_right = model.engine.viterbi.left_to_right = None
    model.engine.viterbi._spans_seen = WARM_UP_SPANS + 1
    if kernel == "cells":
        model.engine.viterbi.dense = model.engine.sums.dense = model.engine.tree_counter.sums.dense = False
    return parser
