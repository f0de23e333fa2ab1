"""Hand-written tree-adjoining grammars."""
