"""Differentiable sums over trees for PyTorch, computed by `fastpcfg.dense`."""

from fastpcfg.torch.distributions import (
    LowRankDistribution,
    RuleDistribution,
    SpanDistribution,
    low_rank_log_partition,
    rule_log_partition,
    span_log_partition,
)

__all__ = [
    "LowRankDistribution",
    "RuleDistribution",
    "SpanDistribution",
    "low_rank_log_partition",
    "rule_log_partition",
    "span_log_partition",
]
