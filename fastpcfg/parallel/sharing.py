"""Running jobs that share one large object, on threads or on any executor."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from fastpcfg.parallel.cluster import remote_map, width_of
from fastpcfg.parallel.threads import Executor, Job, Result, Shared, ordered_map


def shared_map(
    function: Callable[[Shared, Job], Result],
    shared: Shared,
    jobs: Iterable[Job],
    threads: int,
    executor: Executor | None,
) -> Iterator[Result]:
    """As `ordered_map`, here or on an executor, whose workers keep `shared` from one job to the next.

    The function must be importable, and `shared` must never change and be hashed by identity.
    """
    if executor is None:
        return ordered_map(partial(function, shared), jobs, threads)
    return remote_map(function, shared, jobs, executor, jobs_at_once(threads, executor))


def jobs_at_once(threads: int, executor: Executor | None) -> int:
    if executor is None:
        return threads
    return max(threads, width_of(executor))
