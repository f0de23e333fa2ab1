"""A PCFG of the left-corner transform."""
