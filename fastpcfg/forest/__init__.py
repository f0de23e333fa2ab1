"""Parsing among the trees that pruning leaves."""
