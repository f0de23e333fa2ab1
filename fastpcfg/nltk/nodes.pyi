from typing import final

import nltk

from fastpcfg.grammar.grammar import Grammar
from fastpcfg.trees.tree import Tree

@final
class Converter:
    def __init__(self, grammar: Grammar | None = None) -> None: ...
    def __call__(self, tree: Tree) -> nltk.Tree: ...
