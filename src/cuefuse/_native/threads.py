"""Images side by side on threads. The compiled loops, OpenCV and ONNX Runtime release the lock."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

IMAGES_AT_ONCE = 64


def in_batches(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[list[Result]]:
    """Yield results in order, some at a time. They do not depend on the number of threads."""
    waiting, pending = iter(items), deque[Future[Result]]()

    def results(pool: ThreadPoolExecutor) -> Iterator[Result]:
        # Only a few items are held at a time, since one may be a whole photo.
        for item in waiting:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)

    with ThreadPoolExecutor(threads) as pool:
        ordered = results(pool)
        while some := list(itertools.islice(ordered, IMAGES_AT_ONCE)):
            yield some


class _BlasLimit:
    """The limit is the whole process's, so the first of overlapping calls sets it for all."""

    def __init__(self) -> None:
        self._lock, self._n_users, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_users:
                self._limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._n_users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_users -= 1
            if not self._n_users:
                self._limit.close()


_BLAS_LIMIT = _BlasLimit()


def without_blas_threads() -> AbstractContextManager[Any]:
    """After each small product, BLAS's own threads would spin on the cores that images need."""
    return _BLAS_LIMIT


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
