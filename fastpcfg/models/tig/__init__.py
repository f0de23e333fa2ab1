"""A tree insertion grammar that is learned from a treebank."""
