"""Running a function over a stream of jobs, in order, on threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

from fastpcfg.errors import FastpcfgError
from fastpcfg.kernels.interrupt import Stop, obey

if TYPE_CHECKING:
    from concurrent.futures import Future

Job = TypeVar("Job")
Result = TypeVar("Result")
Shared = TypeVar("Shared")

# A concurrent.futures.Executor, or a Dask client.
Executor = Any

# Long work reports (stage, steps done, steps in all) to one of these.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def ordered_map(function: Callable[[Job], Result], jobs: Iterable[Job], threads: int = 1) -> Iterator[Result]:
    """Like `map`, a few jobs ahead of the reader. Closing it, or Ctrl-C, stops running kernels."""
    if threads < 1:
        raise FastpcfgError(f"threads must be at least 1, not {threads}")
    return map(function, jobs) if threads == 1 else _on_threads(function, jobs, threads)


def _on_threads(function: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if len(first) < 2:  # and so one sentence does not wait for the import
        yield from map(function, first)
        return
    from concurrent.futures import ThreadPoolExecutor

    jobs = chain(iter(first), jobs)
    del first  # a job can be large
    stop = Stop()
    with ThreadPoolExecutor(threads, initializer=obey, initargs=(stop,)) as pool:
        try:
            yield from submit_ahead(pool, function, jobs, 2 * threads)
        finally:
            stop.set()


def submit_ahead(
    executor: Executor, function: Callable[[Job], Result], jobs: Iterable[Job], ahead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(executor.submit(function, job))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
