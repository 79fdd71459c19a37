"""Spreading work over this machine's cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

_limiting = threading.Lock()
WORKER = "fewlabel-core"


def core_count() -> int:
    """Count the cores that this process may use. OMP_NUM_THREADS lowers the count."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores


def on_all_cores[Part, Result](function: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """Work like `map`, with one part per core at a time. NumPy by itself spreads only its matrix products."""
    is_nested = threading.current_thread().name.startswith(WORKER)  # The other cores have parts of their own.
    if is_nested or (cores := min(core_count(), len(parts))) < 2:
        return list(map(function, parts))
    with one_blas_thread(), ThreadPoolExecutor(cores, WORKER) as threads:
        return list(threads.map(function, parts))


def session_of(model: Path | bytes) -> Any:
    """Load an ONNX model to run on one thread. One input per core is faster than each input spread over all cores."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # The fused kernel for a sum and its norm takes four times as long as the two steps do.
    unfused = ["SkipLayerNormFusion"]
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], disabled_optimizers=unfused)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread. That holds for the whole process, so only the first caller sets and lifts the limit."""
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
