"""A PCFG whose symbols remember their parents and sisters."""
