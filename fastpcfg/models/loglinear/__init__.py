"""Parsing with a log-linear grammar over surface features of spans."""
