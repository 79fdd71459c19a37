"""What differs between systems: the release of SQLite, the form of paths, and limits on threads."""

import ast
import os
import re
import sqlite3
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fewlabel
from fewlabel import FewlabelError, Project
from fewlabel.store.database import Database
from fewlabel.web.server import Server

# SQLite 3.26 has none of these.
NEWER_SQL = re.compile(
    r"\b(RETURNING|STRICT|MATERIALIZED|DROP COLUMN|NULLS (FIRST|LAST)|(RIGHT|FULL) (OUTER )?JOIN|DISTINCT FROM)\b"
    r"|\b(iif|unixepoch|concat|concat_ws|string_agg|octet_length|unhex|jsonb\w*)\(|\bsqlite_schema\b|->>"
)


def test_no_statement_needs_a_recent_sqlite():
    found = []
    for path in Path(fewlabel.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = (str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
        found += filter(NEWER_SQL.search, texts)
    assert not found


def test_an_sqlite_without_json_is_named_as_the_cause(project, monkeypatch):
    class WithoutJson(sqlite3.Connection):
        def execute(self, sql, *parameters):
            return super().execute(sql.replace("json_", "absent_"), *parameters)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **options: connect(*given, **options, factory=WithoutJson))
    with pytest.raises(FewlabelError, match="without its JSON functions"):
        Project(project.folder).tell([0], ["ant"])


@pytest.mark.skipif(os.name == "nt", reason="Windows would look for the server")
@pytest.mark.parametrize("name", [r"\\server\share\a b.sqlite", r"\\?\C:\long\p.sqlite", r"C:\100%25 #1\é.sqlite"])
def test_a_windows_path_reaches_the_system_unchanged(name, tmp_path, monkeypatch):
    """On other systems such a path is the name of a file, which shows what SQLite has asked for."""
    monkeypatch.chdir(tmp_path)
    Database(SimpleNamespace(resolve=lambda: PureWindowsPath(name)), 1, 1, "CREATE TABLE numbers (number)").close()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.parametrize(
    ("usable", "omp", "before", "serving"),
    [(8, "", 8, 4), (8, "", 1, 1), (8, "2", 2, 1), (4, "", 4, 2)],
    ids=["no limit", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "taskset"],
)
def test_the_server_lowers_the_number_of_threads_and_never_raises_it(
    usable, omp, before, serving, project, monkeypatch
):
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(usable), raising=False)
    monkeypatch.setattr("fewlabel.web.live.Live.start", lambda _: None)  # A fit sets limits of its own for a while.
    monkeypatch.setattr("fewlabel.web.live.Live.stop", lambda _: None)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    with threadpool_limits(before, "blas"):
        with Server(project.folder, port=0):
            assert blas_threads() <= {serving}
        assert blas_threads() <= {before}
