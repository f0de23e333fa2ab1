"""Parsing with every tree of one grammar."""
