"""Training grammars with latent states, and the network that prunes for them."""
