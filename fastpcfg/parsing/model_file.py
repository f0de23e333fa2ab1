"""The model file: a checksummed JSON header and raw arrays.

Nothing is compressed, so loading is one read and takes no more memory than the file's size.
"""

import json
import math
import os
import struct
import zlib
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from fastpcfg import limits
from fastpcfg.errors import LimitError, ModelError
from fastpcfg.files import StrPath, replacing
from fastpcfg.parsing.archive import Archive, require

VERSION = 2  # 1 had no character classes, hidden symbols or lexers, and reads as it is
MAGIC = b"\x89fastpcfg\r\n\x00"
# After the magic: version, file size, header size, and the CRC-32 of all that follows.
_PREAMBLE = struct.Struct("<12sIQII")
_ALIGNMENT = 64
_DTYPES = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8"}


class Stored(ABC):
    """What a model file can hold. The table of kinds finds its class by `kind`."""

    kind: str

    @abstractmethod
    def to_archive(self) -> Archive: ...

    @classmethod
    @abstractmethod
    def from_archive(cls, archive: Archive) -> "Stored":
        """Raises ModelError unless every index is fit for a kernel."""

    def packed(self) -> Archive:
        """With its kind, ready to be written or to be nested in another."""
        archive = Archive({"kind": self.kind})
        archive.put("model", self.to_archive())
        return archive

    def save(self, path: StrPath) -> None:
        """Writes a model file, for `fastpcfg.load`."""
        write_archive(self.packed(), path)


def is_model_file(path: StrPath, suffix: str = ".model") -> bool:
    """Whether the file is meant as a model, whole or not. One whose start is lost goes by its suffix."""
    if not os.path.isfile(path):  # looking into a pipe would consume it
        return False
    with open(path, "rb") as stream:
        head = stream.read(_PREAMBLE.size)
    return _has_magic(head) or (os.fspath(path).endswith(suffix) and (not head or b"\0" in head))


def _has_magic(head: bytes) -> bool:
    # The rest of the magic is there to be spoilt by a transfer in text mode.
    return bool(head) and MAGIC.startswith(head[:9])


def write_archive(archive: Archive, path: StrPath) -> None:
    """Equal archives give equal bytes."""
    arrays = {
        name: np.asarray(array, array.dtype.newbyteorder("<"), order="C")
        for name, array in sorted(archive.arrays.items())
    }
    layout = [[name, array.dtype.str, array.shape] for name, array in arrays.items()]
    require(all(dtype in _DTYPES for _, dtype, _ in layout), "only arrays of numbers can be saved")
    header = json.dumps({"meta": archive.meta, "arrays": layout}, sort_keys=True, separators=(",", ":"))
    body = bytearray(header.encode("ascii"))
    for array in arrays.values():
        body += bytes(-(_PREAMBLE.size + len(body)) % _ALIGNMENT)
        body += array.tobytes()
    size = _PREAMBLE.size + len(body)
    _check_size(size, path)
    with replacing(path) as stream:
        stream.write(_PREAMBLE.pack(MAGIC, VERSION, size, len(header), zlib.crc32(body)))
        stream.write(body)


def read_archive(path: StrPath) -> Archive:
    def damaged(fault: str) -> ModelError:
        return ModelError(f"{path} is damaged ({fault}); copy it or train it again")

    with open(path, "rb") as stream:
        head = stream.read(_PREAMBLE.size)
        if not _has_magic(head):
            raise ModelError(f"{path} is not a fastpcfg model, or its first bytes are damaged")
        if len(head) < _PREAMBLE.size or not head.startswith(MAGIC):
            raise damaged("its start is cut short or altered")
        _, version, size, header_size, checksum = _PREAMBLE.unpack(head)
        if version > VERSION:
            raise ModelError(
                f"{path} comes from a newer release: it has format {version}, and this release reads "
                f"format {VERSION}; upgrade fastpcfg"
            )
        actual = os.fstat(stream.fileno()).st_size
        if size != actual:
            raise damaged(f"it has {actual:,} bytes of {size:,}")
        _check_size(size, path)
        room = np.empty(size + _ALIGNMENT, np.uint8)
        shift = -room.ctypes.data % _ALIGNMENT
        content = room[shift : shift + size]
        body = content[_PREAMBLE.size :].data
        stream.readinto(body)
    if version < 1 or zlib.crc32(body) != checksum:
        raise damaged("its checksum is wrong")
    try:
        return _unpack(content, header_size)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise damaged("its header is malformed") from None


def _check_size(size: int, path: StrPath) -> None:
    if size > limits.MODEL_BYTES:
        raise LimitError(f"{path}: a model of {size:,} bytes is past the limit of {limits.MODEL_BYTES:,}")


def _unpack(content: NDArray[np.uint8], header_size: int) -> Archive:
    at = _PREAMBLE.size + header_size
    header = json.loads(content[_PREAMBLE.size : at].tobytes())
    archive = Archive(dict(header["meta"]))
    for name, dtype, shape in header["arrays"]:
        sizes_fit = len(shape) <= 32 and all(type(size) is int and 0 <= size < 1 << 40 for size in shape)
        require(type(name) is str and dtype in _DTYPES and sizes_fit, "an array is malformed")
        start = at + -at % _ALIGNMENT
        at = start + math.prod(shape) * np.dtype(dtype).itemsize
        require(at <= len(content), "an array is larger than the file")
        archive.arrays[name] = content[start:at].view(dtype).reshape(shape)
    require(at == len(content), "bytes are left over")
    return archive
