"""What the `transformer` and `distilled` kinds share: an encoder that rescores a latent forest."""
