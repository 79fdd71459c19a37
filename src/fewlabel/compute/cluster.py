"""Spreading work over a Ray cluster."""

import atexit
import os
import shutil
import site
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache, partial
from itertools import cycle
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from fewlabel.compute.cores import core_count
from fewlabel.errors import FewlabelError
from fewlabel.progress import log

PENDING_SHARDS_PER_WORKER = 2
RETRIES = 3  # Ray allows a task this many by default, but an actor none.
HOME_VARIABLES = ("HOME", "USERPROFILE")  # On Windows, Python reads only the second.


def cluster_address() -> str | None:
    """FEWLABEL_RAY is a Ray cluster's address, or `local` to start one here."""
    return os.environ.get("FEWLABEL_RAY") or None


def spread[Shard, Result](
    function: Callable[[Shard], Result], shards: Iterable[Shard], *, can_use_gpu: bool = False
) -> Iterator[Result]:
    """Work like `map`, on the cluster if there is one. Ray schedules the shards, and reruns one if its worker dies."""
    if not (address := cluster_address()):
        yield from map(function, shards)
        return
    ray = _connect(address)
    on_gpus = _gpu_workers(ray) if can_use_gpu and os.environ.get("FEWLABEL_DEVICE") != "cpu" else []
    workers, shared = cycle(on_gpus or [ray.remote(_work).remote]), ray.put(function)
    pending: deque[Any] = deque()
    try:
        for shard, submit in zip(shards, workers, strict=False):
            pending.append(submit(shared, shard))
            if len(pending) >= PENDING_SHARDS_PER_WORKER * (len(on_gpus) or ray.cluster_resources().get("CPU", 1)):
                yield ray.get(pending.popleft())
        while pending:
            yield ray.get(pending.popleft())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None


def _work[Shard, Result](
    function: Callable[[Shard], Result], shard: Shard, device: str = "cpu", cores: int = 1
) -> Result:
    """A worker does its shard by itself, with only what it was given. Ray does not hide the other workers' GPUs."""
    os.environ.pop("FEWLABEL_RAY", None)
    os.environ.update(FEWLABEL_DEVICE=device, OMP_NUM_THREADS=str(cores))
    if home := os.environ.get("FEWLABEL_REAL_HOME"):
        os.environ.update(dict.fromkeys(HOME_VARIABLES, home))
    return function(shard)


class _GpuWorker:
    """An actor keeps its GPU and its model. Ray starts a new process for each task that asks for a GPU."""

    def work[Shard, Result](self, cores: int, function: Callable[[Shard], Result], shard: Shard) -> Result:
        return _work(function, shard, "auto", cores)


def _gpu_workers(ray: Any) -> list[Callable[..., Any]]:
    """Return a function for each of our GPUs, which submits a shard to it."""
    context = ray.get_runtime_context()
    return _claim_gpus(ray, (context.get_node_id(), context.get_job_id()))


@lru_cache(1)
def _claim_gpus(ray: Any, connection: tuple[str, str]) -> list[Callable[..., Any]]:
    """Take the free GPUs for as long as this connection lasts. An actor would wait without end for a busy one."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")]
    if not nodes:
        return []
    if not (free := int(ray.available_resources().get("GPU", 0))):
        log.warning("The cluster's GPUs are all in use, so its CPUs do the encoding.")
    # Pictures are decoded on the cores, and one core cannot keep a GPU busy. The cores are not reserved, since they are
    # needed for scoring while the actors are idle.
    cores = max(1, min(core_count(), *(int(node.get("CPU", 0) // node["GPU"]) for node in nodes)))
    actor = ray.remote(num_gpus=1, num_cpus=0, max_restarts=-1, max_task_retries=RETRIES)(_GpuWorker)
    return [partial(_submit, actor.remote(), cores) for _ in range(free)]


def _submit(actor: Any, *arguments: Any) -> Any:
    return actor.work.remote(*arguments)


def _connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # This keeps Ray on loopback on every system.
    try:
        import ray

        if not ray.is_initialized():
            with _private_home(ray) if address == "local" else nullcontext():
                ray.init(address, include_dashboard=False, logging_level="error", log_to_driver=False)
    except ImportError as error:
        raise FewlabelError("--ray needs Ray, which is the extra `ray`. Run: pip install ray") from error
    except ray.exceptions.AuthenticationError as error:  # Ray's own message says how to get the token.
        raise FewlabelError(f"Could not sign in to the Ray cluster at {address}. {error}") from error
    except ConnectionError as error:
        raise FewlabelError(f"Could not reach a Ray cluster at {address}.") from error
    return ray


@contextmanager
def _private_home(ray: Any) -> Iterator[None]:
    """Even with usage reports off, Ray probes the clouds' metadata addresses, unless its home has a cluster file."""
    home, before = Path(mkdtemp()), {name: os.environ[name] for name in HOME_VARIABLES if name in os.environ}
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    atexit.register(ray.shutdown)  # This runs first, so that Ray is never left without the file.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(FEWLABEL_REAL_HOME=str(Path.home()), PYTHONUSERBASE=site.getuserbase())
    os.environ.update(dict.fromkeys(HOME_VARIABLES, str(home)))
    try:
        yield
    finally:
        for name in HOME_VARIABLES:
            del os.environ[name]
        os.environ.update(before)
