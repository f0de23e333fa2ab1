"""Training log-linear grammars by conditional likelihood."""
