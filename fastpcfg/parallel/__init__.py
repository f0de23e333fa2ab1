"""Running a function over a stream of jobs, in order, on threads or on any executor."""

from fastpcfg.parallel.sharing import jobs_at_once, shared_map
from fastpcfg.parallel.threads import Executor, Progress, Result, no_progress, ordered_map

__all__ = ["Executor", "Progress", "Result", "jobs_at_once", "no_progress", "ordered_map", "shared_map"]
