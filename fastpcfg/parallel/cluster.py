"""Running jobs in other processes or on other machines, with what they share sent once to each."""

import gc
import os
import pickle
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from fastpcfg.errors import FastpcfgError
from fastpcfg.parallel.threads import Executor, Job, Result, Shared, submit_ahead

JOBS_AHEAD = 3  # for each worker
VALUES_KEPT = 4  # by each worker

# Here: the key and the pickle of each shared value.
_parcels: WeakKeyDictionary[Any, tuple[str, bytes]] = WeakKeyDictionary()
# On a worker: the values by their keys.
_kept: OrderedDict[str, Any] = OrderedDict()
_keeping = threading.Lock()
_PROCESS = os.urandom(8).hex()


def _is_dask_client(executor: Executor) -> bool:
    return hasattr(executor, "get_executor")


def width_of(executor: Executor) -> int:
    """How many jobs the executor runs at once, as far as can be told."""
    if not hasattr(executor, "submit"):
        raise FastpcfgError(
            f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}"
        )
    if _is_dask_client(executor):
        return max(1, sum(executor.nthreads().values()))
    return getattr(executor, "_max_workers", None) or os.cpu_count() or 1


def remote_map(
    function: Callable[[Shared, Job], Result],
    shared: Shared,
    jobs: Iterable[Job],
    executor: Executor,
    width: int,
) -> Iterator[Result]:
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and most runs never get here

    if isinstance(executor, ThreadPoolExecutor):
        yield from submit_ahead(executor, partial(function, shared), jobs, JOBS_AHEAD * width)
        return
    if shared not in _parcels:
        _parcels.setdefault(shared, (os.urandom(16).hex(), pickle.dumps(shared)))
    (key, pickled), submit = _parcels[shared], executor.submit
    if _is_dask_client(executor):
        submit = partial(submit, pure=False)
        answers = executor.run(_is_kept, key, on_error="ignore")
        if lacking := [worker for worker, has_it in answers.items() if not has_it]:
            executor.run(_keep, key, pickled, workers=lacking, on_error="ignore")
    queue = _Queue(partial(submit, _work, key), pickled)
    try:
        for job in jobs:
            queue.put(pickle.dumps((function, job)))
            if len(queue.waiting) > JOBS_AHEAD * width:
                yield _unpickled(queue.take())
        while queue.waiting:
            yield _unpickled(queue.take())
    finally:
        for entry in queue.waiting:
            entry.future.cancel()


def _unpickled(result: bytes) -> Any:
    """The lists that trees are rebuilt from would set off collections that take longer than all the rest."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return pickle.loads(result)
    finally:
        if collecting:
            gc.enable()


@dataclass
class _Kept:
    job: bytes
    future: Any
    bounced: bool = False


class _Queue:
    """Jobs go out without the shared value. A worker that lacks it, as a new one does, hands them back."""

    def __init__(self, submit: Callable[..., Any], pickled: bytes) -> None:
        self.submit, self.pickled = submit, pickled
        self.waiting: deque[_Kept] = deque()
        self.answered: set[str] = set()

    def put(self, job: bytes) -> None:
        self.waiting.append(_Kept(job, self.submit(job)))

    def take(self) -> bytes:
        while isinstance(result := self.waiting[0].future.result(), str):
            for entry in self.waiting:
                if entry.future.done() and isinstance(worker := entry.future.result(), str):
                    self._send_again(entry, worker)
        self.waiting.popleft()
        return result

    def _send_again(self, entry: _Kept, worker: str) -> None:
        # No executor lets a job choose its worker, so one that comes back twice takes the value along.
        with_value = entry.bounced or worker not in self.answered
        self.answered.add(worker)
        entry.future, entry.bounced = self.submit(entry.job, self.pickled if with_value else None), True


def _is_kept(key: str) -> bool:
    return key in _kept


def _keep(key: str, pickled: bytes) -> None:
    _recall(key, pickled)


def _recall(key: str, pickled: bytes | None) -> Any:
    with _keeping:
        if key not in _kept:
            if pickled is None:
                return None
            _kept[key] = pickle.loads(pickled)
        _kept.move_to_end(key)
        if len(_kept) > VALUES_KEPT:
            _kept.popitem(last=False)
        return _kept[key]


def _work(key: str, job: bytes, pickled: bytes | None = None) -> bytes | str:
    """The job's result, or else this worker's name. Dask is much quicker with bytes than with lists."""
    if (value := _recall(key, pickled)) is None:
        return f"{_PROCESS} {os.getpid()}"
    function, argument = pickle.loads(job)
    return pickle.dumps(function(value, argument))
