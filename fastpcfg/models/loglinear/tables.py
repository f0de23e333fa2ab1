"""Hash tables of weights in a model file, at a byte a weight."""

import numpy as np

from fastpcfg.arrays import Singles
from fastpcfg.parsing.archive import Archive, require


def put_table(archive: Archive, name: str, table: Singles) -> None:
    """The step is a power of two, and so saving a table that was loaded changes nothing."""
    step = 2.0 ** int(np.frexp(max(float(np.abs(table).max()), 1e-6) / 127.5)[1])
    archive.meta[name], archive.arrays[name] = step, np.rint(table / step).astype(np.int8)


def read_table(archive: Archive, name: str, *columns: int, rows: int | None = None) -> Singles:
    codes, step = archive.array(name, np.int8, rows, *columns), archive.value(name, float)
    require(len(codes).bit_count() == 1 and len(codes) <= 1 << 24 and 0 < step < 10, f"{name} is malformed")
    return codes * np.float32(step)
