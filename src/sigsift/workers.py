"""Mapping a function over threads, or over a Dask cluster."""

import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from sigsift.checks import require_count
from sigsift.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_JOBS = 1024
CONNECT_SECONDS = 10


def count(jobs: int | None) -> int:
    """The number of threads that `jobs` asks for. None or -1 means every core that this process may use."""
    if jobs is None or jobs == -1:
        return joblib.cpu_count()
    require_count(jobs, "jobs", MAX_JOBS)
    return int(jobs)


def run(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None, cluster: Any = None
) -> list[Result]:
    """function(item) for each item, in order, on `jobs` threads or on a Dask `cluster`.

    Threads help only if the function releases the GIL, as compiled loops and numpy do. Meanwhile BLAS has
    one thread a call, so that the cores are not oversubscribed and no result depends on their number.
    A call costs about 10 ms: give each item more work than that.

    `cluster` is a scheduler's address or a distributed.Client. The function, with whatever it holds, travels
    to each worker once; the items should be small. A lost worker's items are run again on the others.

    >>> run(abs, [-1, 2, -3], jobs=2)
    [1, 2, 3]
    """
    return list(stream(function, items, jobs, cluster))


def stream(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None, cluster: Any = None
) -> Generator[Result, None, None]:
    """Like `run`, but each result is yielded as soon as those before it are, for progress and checkpoints."""
    threads = count(jobs)
    if cluster is not None:
        yield from _on_cluster(function, items, cluster)
        return
    # joblib warns of the items left undone when its reader stops early, as after Ctrl-C.
    warnings.filterwarnings("ignore", r"\d+ tasks (which were|have been)", UserWarning)
    pool = joblib.Parallel(threads, backend="threading", return_as="generator")
    with threadpool_limits(1), closing(pool(map(joblib.delayed(function), items))) as results:
        yield from results


def _on_cluster(function: Callable[[Item], Result], items: Iterable[Item], cluster: Any) -> Iterable[Result]:
    try:
        import distributed
    except ImportError as error:
        raise InputError("a cluster needs Dask: pip install 'sigsift[cluster]'") from error
    if not isinstance(cluster, distributed.Client):
        try:
            client = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{cluster}: no Dask scheduler answers there ({error})") from error
        with client:
            yield from _on_cluster(function, items, client)
        return
    try:
        cluster.wait_for_workers(1, CONNECT_SECONDS)
    except TimeoutError as error:
        raise InputError("the cluster has no workers; start one with `dask worker ADDRESS`") from error
    # A task, because scattered data, which joblib's Dask back end uses, is lost with the worker that has it.
    shared = cluster.submit(tuple, [function], pure=False)
    ahead, pending = 4 * sum(cluster.nthreads().values()), deque[Any]()
    try:
        for item in items:
            pending.append(cluster.submit(_call, shared, item, pure=False))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except (distributed.KilledWorker, distributed.CancelledError) as error:
        raise InputError(f"the cluster could not finish the work: {error}") from error


def _call(shared: tuple[Callable[[Item], Result]], item: Item) -> Result:
    with threadpool_limits(1):
        return shared[0](item)
