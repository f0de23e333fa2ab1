"""Parsing with grammars whose symbols are split into latent states."""
