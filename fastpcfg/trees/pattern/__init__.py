"""Searching trees by patterns."""
