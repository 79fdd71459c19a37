"""Kills, full disks, many writers and oversized input."""

import multiprocessing
import os
import random
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from conftest import write_csv

from fewlabel import FewlabelError, Project
from fewlabel.encoders.plain import TableEncoder
from fewlabel.web.api import Api
from fewlabel.web.live import Live
from fewlabel.web.requests import Fields

resource = pytest.importorskip("resource", reason="these faults are staged with POSIX calls")
# A fork server starts each victim in milliseconds, free of the threads of earlier tests.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["fewlabel.web.api", "pytest", "hypothesis", "PIL.Image", "polars"])
BATCH = 20


def keep_working(folder, job, confirmations):
    """Relabel the first items over and over, and report each save only once it has returned."""
    project = Project(folder)
    api = Api(Live(folder), is_shared=False)
    TableEncoder.batch_size = 5
    project.tell([], [])  # The first call loads libraries, which would outlast most victims.
    confirmations.send(None)
    for turn in count():
        label, ids = f"class {(project.file.log.revision // BATCH) % 50}", [str(id) for id in range(BATCH)]
        if job == "tell":
            project.tell(ids, [label] * BATCH)
        elif job == "page":
            api.actions(
                Fields({"kind": "label", "token": f"{os.getpid()} {turn}", "ids": ids, "labels": [label] * BATCH})
            )
        else:
            shutil.rmtree(folder / "cache", ignore_errors=True)
            Project(folder).encoding.finish()
            continue
        confirmations.send(turn)


def test_200_kills_lose_no_confirmed_label(project):
    folder, features, rng = project.folder, np.array(project.trainer.pool().features), random.Random(0)
    project.tell(range(BATCH), ["first"] * BATCH)
    stored = 1
    for kill in range(200):
        ours, theirs = processes.Pipe(duplex=False)
        victim = processes.Process(target=keep_working, args=(folder, ("tell", "page", "encode")[kill % 3], theirs))
        victim.start()
        assert ours.poll(60), "The victim failed by itself."
        ours.recv()
        if kill % 3 == 0:  # On a slow machine, most victims would otherwise die before their first save.
            assert ours.poll(60)
        time.sleep(rng.uniform(0, 0.04))
        victim.kill()
        victim.join()
        confirmed = 0
        while ours.poll():
            confirmed = ours.recv() + 1
        reopened = Project(folder)
        saves, remainder = divmod(reopened.file.log.revision, BATCH)
        assert remainder == 0  # no save is half there
        assert saves - stored in (confirmed, confirmed + 1)  # the last may have landed unconfirmed
        stored = saves
        if kill % 3 == 2:
            assert np.array_equal(reopened.trainer.pool().features, features)
    assert stored > 50
    assert len(set(reopened.labels.values())) == 1
    assert reopened.file.database.value("PRAGMA integrity_check") == "ok"


def write_share(folder, writer):
    project = Project(folder, f"writer {writer}")
    for id in range(writer, 120, 8):
        project.tell([id], [f"class {id % 5}"])


def test_eight_writers_at_once_lose_nothing(project):
    writers = [processes.Process(target=write_share, args=(project.folder, n)) for n in range(8)]
    for step in ("start", "join"):
        for writer in writers:
            getattr(writer, step)()
    assert project.labels == {str(id): f"class {id % 5}" for id in range(120)}


def run(*arguments, limits=(), **options):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for kind, most in limits:
            resource.setrlimit(kind, (most, most))

    command = [sys.executable, "-m", "fewlabel", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=limit, timeout=60, **options)


def test_a_full_disk_gives_a_message_and_loses_nothing(project, table, tmp_path):
    project.tell([0, 1], ["ant", "bee"])
    answers = write_csv(tmp_path / "a.csv", ["id", "label"], [[id, "cat"] for id in range(120)])
    (tmp_path / "out.csv").write_text("an earlier export")
    for arguments in (("tell", "project", answers), ("export", "project", "-o", "out.csv"), ("init", "new", table[0])):
        result = run(*arguments, limits=[(resource.RLIMIT_FSIZE, 1000)], cwd=tmp_path)
        assert (result.returncode, "Traceback" in result.stderr) == (2, False), result.stderr
    assert project.labels == {"0": "ant", "1": "bee"}
    assert (tmp_path / "out.csv").read_text() == "an earlier export"
    assert run("init", "new", table[0], cwd=tmp_path).returncode == 0


def use_without_write_access(folder):
    for _ in range(2):  # everything is imported while that is still allowed
        list(Project(folder).export())
    if os.geteuid() == 0:
        os.setuid(65534)  # permissions do not bind root
    project = Project(folder)
    assert [row["label_source"] for row in project.export()][:3] == ["person", "person", "model"]
    with pytest.raises(FewlabelError, match=r"read-only|read and written"):
        project.tell([5], ["ant"])


def test_a_read_only_project_exports_and_explains_why_it_cannot_change(project):
    project.tell([0, 1], ["ant", "bee"])
    with tempfile.TemporaryDirectory() as name:
        folder = shutil.copytree(project.folder, Path(name, "p"))
        for path in [Path(name), folder, *folder.rglob("*")]:
            path.chmod(0o555)
        (reader := processes.Process(target=use_without_write_access, args=(folder,))).start()
        reader.join()
    assert reader.exitcode == 0


def huge_png(path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    path.mkdir()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    (path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**6))))


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("cell.csv", lambda path: path.write_text("text\n" + "x" * 30_000_000), "1,000,000 characters"),
        ("deep.json", lambda path: path.write_text("[" * 5_000_000), "50 levels"),
        ("pictures", huge_png, "170,000,000 pixels"),
        (
            "wide.csv",
            lambda path: path.write_text("\n".join(",".join(f"{r}{i}" for i in range(20_000)) for r in "cd")),
            "10,000 columns",
        ),
        (
            "classes.csv",
            lambda path: write_csv(path, ["x", "y"], [[i * i % 9, f"c{i}"] for i in range(50_000)]),
            "limit is 2,000",
        ),
    ],
)
def test_past_a_limit_the_refusal_is_quick_and_clear(tmp_path, name, make, message):
    make(tmp_path / name)
    caps = [(resource.RLIMIT_DATA, 2**30), (resource.RLIMIT_CPU, 15)]
    options = ["--label", "y"] * (name == "classes.csv")
    result = run("init", "p", name, *options, limits=caps, cwd=tmp_path, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize(
    "command", ["label project --no-browser --port 0", "bandit simulate --means 0.1,0.2 --trials 99999999"]
)
def test_ctrl_c_ends_without_a_traceback(project, tmp_path, command):
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  (a background shell ignores it)
    program = "from fewlabel.cli import main; import fewlabel.bandits; print(flush=True); main()"
    arguments = [sys.executable, "-c", program, *command.split()]
    process = subprocess.Popen(
        arguments, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=default
    )
    process.stdout.readline()
    process.stdout.readline() if "label" in command else time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode in (0, 130)
