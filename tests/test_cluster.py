"""Ray, on a cluster of this machine whose GPUs exist only for its scheduler."""

import ntpath
import os
import posixpath
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import require

import fewlabel
from fewlabel.compute import spread

WITH_TWO_GPUS = """
import os, pathlib, signal, subprocess, sys
from functools import partial
import ray
from fewlabel import Project
from fewlabel.compute import spread

folder, pictures = pathlib.Path(sys.argv[1]), sys.argv[2]
for_gpu, for_cpu = (Project.create(folder / name, pictures, encoder="pixels").trainer.encoding.view for name in "ab")
for_gpu.encoder.can_use_gpu = True  # A real one would have every worker import PyTorch, for no further check.
ray.init = partial(ray.init, num_cpus=2, num_gpus=2)
os.environ["FEWLABEL_RAY"] = "local"

def place(_):
    return ",".join(map(str, ray.get_gpu_ids())), os.environ.get("FEWLABEL_DEVICE"), os.getpid()

def places(view):
    return set(view.encode([(["red/0.png"], pathlib.Path(pictures))] * 6, then=place))

first = places(for_gpu)
assert sorted(one[:2] for one in first) == [("0", "auto"), ("1", "auto")], first
assert places(for_gpu) == first, "the models were loaded again"
assert {one[:2] for one in places(for_cpu)} == {("", "cpu")}

def dies_once(number):
    if number == 3 and not (folder / "killed").exists():
        (folder / "killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number

assert list(spread(dies_once, range(8), can_use_gpu=True)) == list(range(8)) and (folder / "killed").exists()

def as_another_program(**variables):
    script = "import ray, fewlabel.compute as c; print(*c.spread(lambda _: ray.get_gpu_ids(), [0], can_use_gpu=True))"
    environment = os.environ | {"FEWLABEL_RAY": ray.get_runtime_context().gcs_address} | variables
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)

refused = as_another_program(HOME=str(folder), RAY_AUTH_TOKEN="")
assert "Could not sign in" in refused.stderr and "get-auth-token" in refused.stderr, refused.stderr
second = as_another_program()
assert second.stdout.strip() == "[]" and "all in use" in second.stderr, second

os.environ["FEWLABEL_DEVICE"] = "cpu"
assert {one[:2] for one in spread(place, range(4), can_use_gpu=True)} == {("", "cpu")}
"""


def test_each_gpu_gets_one_lasting_worker_and_other_work_gets_none(pictures, tmp_path):
    require("ray")
    environment = os.environ | {"PYTHONPATH": str(Path(fewlabel.__file__).parents[1]), "FEWLABEL_DEVICE": "auto"}
    environment["RAY_AUTH_TOKEN"] = secrets.token_hex()
    command = [sys.executable, "-c", WITH_TWO_GPUS, tmp_path, pictures]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr


@pytest.fixture
def ray(monkeypatch):
    """Ray, with a copy of the environment to change. A test must replace `init`, so that nothing starts."""
    require("ray")
    import ray

    monkeypatch.setattr(os, "environ", dict(os.environ) | {"FEWLABEL_RAY": "local"})
    monkeypatch.setattr(ray, "init", None)
    return ray


def test_a_missing_token_is_not_taken_for_a_missing_cluster(ray):
    def init(*_, **__):
        raise ray.exceptions.AuthenticationError("It has no token.")

    ray.init, os.environ["FEWLABEL_RAY"] = init, "127.0.0.1:1"
    with pytest.raises(fewlabel.FewlabelError, match=r"Could not sign in.*no token.*get-auth-token"):
        list(spread(str, [1]))


@pytest.mark.parametrize("paths", [posixpath, ntpath])
def test_on_every_system_ray_finds_the_file_that_keeps_it_from_probing_the_clouds(paths, ray):
    def init(*_, **__):
        assert Path(paths.expanduser("~/ray_bootstrap_config.yaml")).is_file()
        raise ConnectionError

    ray.init, homes = init, [os.environ.get("HOME"), os.environ.get("USERPROFILE")]
    with pytest.raises(fewlabel.FewlabelError, match="Could not reach"):
        list(spread(str, [1]))
    assert [os.environ.get("HOME"), os.environ.get("USERPROFILE")] == homes
