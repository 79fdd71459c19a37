"""Spreading work over this machine's cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")
_limiting = threading.Lock()


def core_count() -> int:
    """The cores that this process may use. OMP_NUM_THREADS lowers it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wish = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(wish) or cores) if wish.isdecimal() else cores


def on_all_cores(function: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`map`, with one part a core at a time. NumPy by itself spreads only its matrix products."""
    if (cores := min(core_count(), len(parts))) < 2:
        return list(map(function, parts))
    with one_blas_thread(), ThreadPoolExecutor(cores) as threads:
        return list(threads.map(function, parts))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, so only the first of several callers sets and lifts it."""
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
