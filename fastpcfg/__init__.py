"""A fast, exact probabilistic grammar engine."""

from importlib import import_module

import lazy_loader

# Here and in each package, __init__.pyi lists the names. Each is imported on first use, so that a
# command pays only for what it needs.
_exported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("fastpcfg")
    globals()[name] = _exported(name)
    return globals()[name]
