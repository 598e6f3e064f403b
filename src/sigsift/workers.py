"""Mapping a function over threads, or over a Dask cluster."""

import functools
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from sigsift.checks import require_count
from sigsift.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_JOBS = 1024
CONNECT_SECONDS = 10
AHEAD = 16  # items a thread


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
    A call costs about a millisecond: give each item more work than that.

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
    with _libraries(len(sys.modules)).limit(limits=1):
        yield from map(function, items) if threads == 1 else _on_threads(function, items, threads)


@functools.lru_cache(1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """Finding the loaded BLAS libraries takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


def _in_order(futures: Iterable[Any], n_threads: int) -> Iterator[Any]:
    """Submit only so far ahead of the reader, so that memory does not grow with the items."""
    pending: deque[Any] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > AHEAD * n_threads:
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def _on_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    # The back end itself, since joblib.Parallel looks for results only every 10 ms.
    backend = joblib.parallel.ThreadingBackend()
    backend.configure(threads)
    try:
        for future in _in_order((backend.submit(functools.partial(function, i)) for i in items), threads):
            yield backend.retrieve_result_callback(future.get())
    finally:
        backend.terminate()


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
    futures = (cluster.submit(_call, shared, item, pure=False) for item in items)
    try:
        for future in _in_order(futures, sum(cluster.nthreads().values())):
            yield future.result()
    except (distributed.KilledWorker, distributed.CancelledError) as error:
        raise InputError(f"the cluster could not finish the work: {error}") from error


def _call(shared: tuple[Callable[[Item], Result]], item: Item) -> Result:
    with _libraries(len(sys.modules)).limit(limits=1):
        return shared[0](item)
