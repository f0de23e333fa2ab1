"""Estimating the head-driven model."""
