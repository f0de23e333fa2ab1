"""The searches other than `exact`, for any grammar."""
