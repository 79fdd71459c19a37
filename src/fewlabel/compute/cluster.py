"""Spreading work over a Ray cluster."""

import atexit
import os
import shutil
import site
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from fewlabel.errors import FewlabelError

PENDING_SHARDS_PER_CORE = 2


def cluster_address() -> str | None:
    """FEWLABEL_RAY is a Ray cluster's address, or `local` to start one here."""
    return os.environ.get("FEWLABEL_RAY") or None


def spread[Shard, Result](function: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
    """Work like `map`, on the cluster if there is one. Ray schedules the shards, and reruns one if its worker dies."""
    if not (address := cluster_address()):
        yield from map(function, shards)
        return
    ray = _connect(address)
    task, shared = ray.remote(_work), ray.put(function)
    pending: deque[Any] = deque()
    try:
        for shard in shards:
            pending.append(task.remote(shared, shard))
            if len(pending) >= PENDING_SHARDS_PER_CORE * ray.cluster_resources().get("CPU", 1):
                yield ray.get(pending.popleft())
        while pending:
            yield ray.get(pending.popleft())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None


def _work[Shard, Result](function: Callable[[Shard], Result], shard: Shard) -> Result:
    os.environ.pop("FEWLABEL_RAY", None)  # A worker does its shard by itself, on the one core that it was given.
    os.environ["OMP_NUM_THREADS"] = "1"
    if home := os.environ.get("FEWLABEL_REAL_HOME"):
        os.environ["HOME"] = home
    return function(shard)


def _connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # This keeps Ray on loopback on every system.
    try:
        import ray

        if not ray.is_initialized():
            with _private_home() if address == "local" else nullcontext():
                ray.init(address, include_dashboard=False, logging_level="error", log_to_driver=False)
    except ImportError as error:
        raise FewlabelError("--ray needs the extra `ray`: in fewlabel's folder, run pip install '.[ray]'.") from error
    except ConnectionError as error:
        raise FewlabelError(f"Could not reach a Ray cluster at {address}.") from error
    return ray


@contextmanager
def _private_home() -> Iterator[None]:
    """Even with usage reports off, Ray probes the clouds' metadata addresses, unless its home has a cluster file."""
    real, home = str(Path.home()), Path(mkdtemp())
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(HOME=str(home), FEWLABEL_REAL_HOME=real, PYTHONUSERBASE=site.getuserbase())
    try:
        yield
    finally:
        os.environ["HOME"] = real
