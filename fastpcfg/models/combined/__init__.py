"""A latent model that a log-linear one advises."""
