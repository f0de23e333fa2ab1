"""The file from which a killed run resumes."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from fastpcfg.errors import ModelError
from fastpcfg.files import StrPath, check_output
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.model_file import is_model_file, read_archive, write_archive


@dataclass(frozen=True)
class Checkpoint:
    """`run` is JSON that tells this run's input and options from any other's. The path may be None."""

    path: StrPath | None
    run: Any

    def load(self) -> Archive | None:
        """The state that this same run last saved, unless the file is damaged."""
        if self.path is None or not os.path.exists(self.path):
            return None
        _check_is_ours(self.path)
        try:
            archive = read_archive(self.path)
        except ModelError:
            warnings.warn(f"the checkpoint {self.path} is damaged; starting afresh", stacklevel=2)
            return None
        if "run" not in archive.meta:
            raise _not_a_checkpoint(self.path)
        return archive if archive.meta["run"] == self.run else None

    def save(self, state: Archive) -> None:
        if self.path is not None:
            write_archive(Archive({**state.meta, "run": self.run}, state.arrays), self.path)


@contextmanager
def checkpoint_beside(
    output: str, inputs: Iterable[StrPath], path: str | None = None
) -> Iterator[str | None]:
    """The checkpoint of a command that writes `output`, unless that is a pipe. Success removes it."""
    if path is None and os.path.exists(output) and not os.path.isfile(output):
        yield None
        return
    path = path or f"{output}.checkpoint"
    check_output(path, inputs)
    if os.path.realpath(path) == os.path.realpath(output):
        raise ModelError(f"{path} cannot be both the output and the checkpoint, which is removed at the end")
    if os.path.exists(path):
        _check_is_ours(path)
    yield path
    with suppress(FileNotFoundError):
        os.remove(path)


def _check_is_ours(path: StrPath) -> None:
    if os.path.getsize(path) and not is_model_file(path, ".checkpoint"):
        raise _not_a_checkpoint(path)


def _not_a_checkpoint(path: StrPath) -> ModelError:
    return ModelError(f"{path} is not a checkpoint; move it, or choose another name")
