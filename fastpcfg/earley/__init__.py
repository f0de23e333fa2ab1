"""Parsing from left to right: a chart for long input, and states that take a token at a time."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
