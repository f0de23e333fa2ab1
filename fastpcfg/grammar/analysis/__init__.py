"""What can be said of a grammar without a sentence."""
