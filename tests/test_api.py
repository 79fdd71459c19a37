import csv
import io
import re
import time
from contextlib import contextmanager

import httpx
import pytest
from conftest import blobs, read_csv
from PIL import Image

from fewlabel import Project
from fewlabel.goals.proving import Proving
from fewlabel.web.actions import read_labels
from fewlabel.web.live import Live
from fewlabel.web.server import Server


@pytest.fixture
def client(project):
    with (
        Server(project.folder, port=0) as server,
        httpx.Client(timeout=60, base_url=server.url, trust_env=False) as client,
    ):
        yield client


def act(client, token, **fields):
    return client.post("api/actions", json={"kind": "label", "token": token} | fields)


def ids_for(client, holder, count=10, **fields):
    return {card["id"] for card in client.post("api/next", json={"holder": holder, "count": count} | fields).json()}


def test_a_repeated_action_counts_once(client, project):
    for _ in range(2):
        assert act(client, "t1", ids=["1"], labels=["a"]).json()["action"] == 1
        assert act(client, "t2", kind="rename_class", name="a", to="b").json()["action"] == 2
    assert len(project.history()) == 2


def test_several_labels_are_lists(client, project):
    assert "looks like several labels" in act(client, "t0", ids=["1"], labels=["a;b"]).json()["error"]
    assert act(client, "t1", ids=["1"], labels=[["a", "b"]]).status_code == 400
    assert client.post("api/task", json={"task": "regression"}).status_code == 400
    assert client.post("api/task", json={"task": "multilabel"}).json() == {"task": "multilabel"}
    for wrong in ([["a"], "b"], [["a"], [1]], [["a"], None], [["a"]], [["a;b"], []]):
        assert act(client, "t2", ids=["1", "2"], labels=wrong).status_code == 400
    act(client, "t3", ids=["1", "2"], labels=[["b", "a"], []])
    answers = {entry["id"]: entry["item"]["answer"]["label"] for entry in client.get("api/history").json()[:2]}
    assert answers == project.labels == {"1": ["a", "b"], "2": []}


def test_people_get_different_items_and_abandoned_ones_return(client, project, monkeypatch):
    from_shell = {question["id"] for question in project.ask(20)}
    first = ids_for(client, "one tab", 50)
    monkeypatch.setattr("fewlabel.web.live.LEASE_SECONDS", 0.3)
    second = ids_for(client, "another", 50)
    assert len(from_shell | first | second) == 120
    time.sleep(0.4)
    assert ids_for(client, "third", 100) == second


def test_a_skipped_item_returns_when_nothing_else_is_left(client, project):
    project.tell(range(2, 120), ["a"] * 118)
    act(client, "t", kind="skip", ids=["0"])
    assert ids_for(client, "tab") == {"1"}
    project.tell([1], ["a"])
    assert ids_for(client, "tab") == {"0"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_can_neither_read_nor_change(client, project, headers):
    assert client.get("api/state", headers=headers).status_code == 403
    body = {"kind": "label", "token": "t", "ids": ["0"], "labels": ["x"]}
    assert client.post("api/actions", json=body, headers=headers).status_code == 403
    assert project.labels == {}


def test_any_address_but_loopback_needs_the_token(project, monkeypatch):
    monkeypatch.setattr("fewlabel.web.server.is_loopback", lambda host: False)
    with Server(project.folder, port=0) as server, httpx.Client(trust_env=False) as client:
        base, token = server.url.split("?token=")
        assert client.get(base).status_code == client.get(f"{base}api/state?token=é").status_code == 401
        assert client.get(f"{base}api/state", headers={"Authorization": f"Bearer {token}"}).status_code == 200
        assert client.get(server.url, follow_redirects=True).url == base
        assert client.get(f"{base}api/state").json()["items"] == 120


def test_limits_and_policy(client):
    assert "default-src 'none'" in client.get("").headers["Content-Security-Policy"]
    assert act(client, "t", ids=["x" * 1_000_000]).status_code == 413
    assert client.post("api/actions", content="{}", headers={"Content-Type": "text/plain"}).status_code == 415
    assert client.get("%2e%2e/api.py").status_code == 404


@pytest.mark.parametrize(
    "body",
    [
        "[",
        "[]",
        "[" * 50_000,
        '{"kind": "label"}',
        '{"kind": "drop", "token": "t"}',
        '{"kind": "label", "token": "t", "ids": 3}',
        '{"kind": "label", "token": "t", "ids": ["nope"], "labels": ["a"]}',
        '{"kind": "undo", "token": "t", "action": 1e99}',
    ],
    ids=lambda body: body[:40],
)
def test_a_bad_request_is_refused_and_changes_nothing(client, project, body):
    response = client.post("api/actions", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 400
    assert response.json()["error"]
    assert project.history() == []


def test_answers_for_another_project_are_kept_for_later(client, project):
    assert act(client, "t", ids=["0"], labels=["a"], project="other").status_code == 503
    assert project.labels == {}


def test_pictures_are_served_by_id_only_and_upright(tmp_path):
    names = ["a+b.png", "a b.png", "no#1.png", "50%.png"]
    (folder := tmp_path / "pictures").mkdir()
    for number, name in enumerate(names):
        Image.new("RGB", (10 + number, 10)).save(folder / name)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(folder / "turned.jpg", exif=exif)
    Image.new("RGB", (5, 5)).save(tmp_path / "outside.png")
    Project.create(tmp_path / "p", folder, encoder="pixels", encode=False)
    with (
        Server(tmp_path / "p", port=0) as server,
        httpx.Client(timeout=60, base_url=server.url, trust_env=False) as client,
    ):
        pictures = [client.get("api/image", params={"id": id}).content for id in [*names, "turned.jpg"]]
        assert [Image.open(io.BytesIO(data)).size for data in pictures] == [
            (10, 10),
            (11, 10),
            (12, 10),
            (13, 10),
            (20, 40),
        ]
        assert client.get("api/image", params={"id": "../outside.png"}).status_code == 400


def test_labelling_goes_on_and_says_why_when_the_items_cannot_be_encoded(pictures, tmp_path):
    Project.create(tmp_path / "p", pictures, encoder="pixels", encode=False)
    pictures.rename(tmp_path / "elsewhere")
    with (
        Server(tmp_path / "p", port=0) as server,
        httpx.Client(timeout=60, base_url=server.url, trust_env=False) as client,
    ):
        (id,) = ids_for(client, "tab", 1)
        assert act(client, "t", ids=[id], labels=["red"]).status_code == 200
        deadline = time.monotonic() + 10
        while not (problem := client.get("api/state").json()["problem"]) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert "relocate" in problem
        assert client.get("api/export").text.count("person") == 1


def test_a_goal_is_set_changed_and_cleared(client, project):
    for terms in ({"accuracy": 0.9}, {"shares": 0.05}):
        goal = client.post("api/goal", json=terms).json()["goal"]
        assert goal.items() >= terms.items()
        assert {project.goal.name: project.goal.terms} == terms
    assert client.post("api/goal", json={}).json() == {"goal": None}
    assert client.get("api/state").json()["goal"] is None


def test_a_bad_goal_is_refused_and_changes_nothing(client, project):
    project.set_goal(accuracy=0.9)
    bad = [{"accuracy": value} for value in (0, 1, 95, -1, "nan", "high", [0.9], True)]
    for terms in [*bad, {"shares": 0.5}, {"accuracy": 0.9, "shares": 0.1}, {"acuracy": 0.8}, []]:
        assert client.post("api/goal", json=terms).status_code == 400, terms
    assert project.goal.terms == 0.9


def test_shares_a_report_and_an_audit_are_refused_until_they_can_be_had(client, project, table):
    assert {client.get(f"api/{route}").status_code for route in ("shares", "report")} == {400}
    assert client.post("api/audit", json={}).status_code == 400
    project.tell(range(12), table[1][:12])
    assert client.post("api/audit", json={"who": 3}).status_code == 400
    assert client.post("api/audit", json={}).json()["audit"] in project.file.log.state().audits
    project.set_goal(shares=0.05)
    project.tell(range(120), table[1])
    assert {share["shown"] for share in client.get("api/shares").json()} == {"33.3% (33.3% to 33.4%)"}
    assert client.get("api/report").text == project.report()
    assert ids_for(client, "tab") == set()


@contextmanager
def serving(project):
    with (
        Server(project.folder, port=0) as server,
        httpx.Client(timeout=60, base_url=server.url, trust_env=False) as client,
    ):
        wait_until(lambda: server.live.snapshot)
        yield client


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("columns", [["a", "b"], []], ids=["features", "no features"])
def test_no_route_gives_away_the_outside_label_of_a_blind_check(tmp_path, columns):
    X, y = blobs(48, width=2)
    cells = [dict(zip(columns, row, strict=False)) for row in X.tolist()]
    rows = [row | {"llm": ["ant", "bee", "cat"][code]} for row, code in zip(cells, y, strict=True)]
    project = Project.create(tmp_path / "p", rows, columns=columns, predicted="llm")
    blind = {row["id"] for row in project.audit(30)}
    with serving(project) as client:
        hits = client.get("api/search", params={"words": "ant"}).json()
        others = [*client.get("api/mistakes").json(), *client.get("api/map").json()]
        others += client.post("api/grid", json={"holder": "tab", "name": "ant"}).json() if columns else []
        others += client.get("api/search", params={"like": hits[0]["id"]}).json() if columns else []
        assert blind.isdisjoint(card["id"] for card in hits + others)
        assert client.get("api/search", params={"like": min(blind)}).status_code == 400
        entries = [entry for entry in client.get("api/history").json() if entry["id"] in blind]
        assert len(entries) == 30
        assert not re.search("ant|bee|cat", str(entries))


def test_an_unusable_item_records_whether_a_suggestion_was_on_show(client, taught):
    (id,) = ids_for(client, "tab", 1, mode="audit")
    act(client, "t", kind="unusable", ids=[id], suggested=True)
    assert taught.history(id)[0]["suggested"] is True


def test_two_tabs_share_a_goal_and_the_model_rests_while_they_do(tmp_path, monkeypatch):
    X, y = blobs(300)
    project, plans, plan = Project.create(tmp_path / "p", X, accuracy=0.9), [], Proving.next_items
    project.tell(range(60), y[:60].tolist())
    monkeypatch.setattr("fewlabel.web.live.POLL_SECONDS", 0.05)
    monkeypatch.setattr(Proving, "next_items", lambda *given: plans.append(1) or plan(*given))
    with serving(project) as client:
        one, two = ids_for(client, "one", 100), ids_for(client, "two", 100)
        assert len(one | two | ids_for(client, "three", 100)) == 240
        for _ in range(20):
            assert ids_for(client, "idle") == set()
            time.sleep(0.05)
        assert len(plans) <= 6


def test_with_a_goal_a_skipped_blind_check_soon_comes_back(tmp_path):
    X, y = blobs(600, spread=1)
    project = Project.create(tmp_path / "p", X, shares=0.01)
    project.tell(range(60), y[:60].tolist())
    skipped, *others = [row["id"] for row in project.audit(26)]
    project.skip([skipped])
    with serving(project) as client:
        assert skipped not in ids_for(client, "tab")
        project.tell(others, [y[int(id)] for id in others])
        wait_until(lambda: skipped in ids_for(client, "tab"))


def downloaded(client):
    return list(csv.DictReader(io.StringIO(client.get("api/export").text)))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_download_equals_an_export_however_the_answers_came(tmp_path, task):
    X, y = blobs(150, spread=1)
    project = Project.create(tmp_path / "p", X, task=task)
    with (
        Server(project.folder, port=0) as server,
        httpx.Client(timeout=60, base_url=server.url, trust_env=False) as client,
    ):
        for item in range(25):
            act(client, f"t{item}", ids=[str(item)], labels=[str(y[item])])
            server.live.project.trainer.update()
        Project(project.folder).export(tmp_path / "export.csv")
        assert downloaded(client) == read_csv(tmp_path / "export.csv")


def test_the_download_waits_for_the_items_that_are_still_being_read(tmp_path, table, monkeypatch):
    encode = Live._encode
    monkeypatch.setattr(Live, "_encode", lambda self: time.sleep(1) or encode(self))
    project = Project.create(tmp_path / "p", table[0], encode=False)
    project.tell(range(12), table[1][:12])
    with (
        Server(project.folder, port=0) as server,
        httpx.Client(timeout=60, base_url=server.url, trust_env=False) as client,
    ):
        assert all(row["label"] for row in downloaded(client))


@pytest.mark.parametrize("typed", ["many", "1,234"])
def test_an_unreadable_number_gets_advice_for_the_page(typed, table, tmp_path):
    project = Project.create(tmp_path / "numbers", table[0], task="regression")
    with pytest.raises(ValueError, match=r"Type it as in 1234\.5"):
        read_labels(project, [typed])
