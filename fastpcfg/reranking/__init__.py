"""Choosing among a parser's best trees by features of the whole tree. docs/reranking.md is the manual."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
