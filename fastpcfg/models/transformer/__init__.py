"""A span parser on a pretrained encoder. This is the part that needs PyTorch."""

from importlib.util import find_spec

from fastpcfg.errors import UnsupportedError

if not (find_spec("torch") and find_spec("transformers")):
    raise UnsupportedError(
        "transformer models and `distill` need PyTorch and Transformers: pip install 'fastpcfg[transformer]'"
    )
