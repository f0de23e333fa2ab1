"""The errors that bad input causes. Their messages are written for the user."""


class FastpcfgError(ValueError):
    """Input that cannot be used. The command line prints it without a traceback."""


class GrammarError(FastpcfgError):
    """A grammar is malformed, or does not fit a file format."""


class DivergenceError(GrammarError):
    """A sum or a maximum over a grammar's trees is infinite."""


class TreeError(FastpcfgError):
    """A tree or a file of trees is malformed."""


class ModelError(FastpcfgError):
    """A model file is damaged, or comes from a newer release."""


class LimitError(FastpcfgError):
    """Input is past one of the limits in `fastpcfg.limits`."""


class UnsupportedError(FastpcfgError):
    """This kind of model cannot answer the call. The message names a kind that can."""


def megabytes(size: int) -> str:
    """Rounded up, so that a size past a limit never reads as the limit itself."""
    return f"{-(-size >> 20):,} MB"
