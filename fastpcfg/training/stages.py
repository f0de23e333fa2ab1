"""A long run in named stages, which share one checkpoint."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable

from fastpcfg.files import StrPath
from fastpcfg.parsing.archive import Archive
from fastpcfg.training.checkpoints import Checkpoint

# A checkpoint can be a gigabyte, so it is written no more often than this.
SAVE_SECONDS = 120


class Stages:
    """`run` is JSON that tells this run's input and options from any other's."""

    def __init__(self, path: StrPath | None, run: object) -> None:
        self._checkpoint = Checkpoint(path, run)
        self._state, self._saved_at = self._checkpoint.load() or Archive(), time.monotonic()

    @property
    def is_due(self) -> bool:
        return self._checkpoint.path is not None and time.monotonic() - self._saved_at >= SAVE_SECONDS

    def get(self, name: str) -> Archive | None:
        return self._state.part(name) if name in self._state.meta else None

    def put(self, name: str, state: Archive) -> None:
        self._state.put(name, state)
        if self.is_due:
            self._checkpoint.save(self._state)
            self._saved_at = time.monotonic()

    def once(self, name: str, work: Callable[[], Archive]) -> Archive:
        """The result of the work, unless an earlier run has done it."""
        if (result := self.get(name)) is None:
            self.put(name, result := work())
        return result


def fingerprint(items: Iterable[object] | Archive) -> str:
    digest = hashlib.sha256()
    if isinstance(items, Archive):
        digest.update(json.dumps(items.meta, sort_keys=True).encode())
        for _, array in sorted(items.arrays.items()):
            digest.update(array.tobytes())
    else:
        for item in items:
            digest.update(f"{item}\n".encode(errors="replace"))
    return digest.hexdigest()
