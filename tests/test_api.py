import csv
import io
import time

import httpx
import pytest
from conftest import blobs, read_csv
from PIL import Image

from fewlabel import Project
from fewlabel.web.server import Server


@pytest.fixture
def client(project):
    with (
        Server(project.folder, port=0) as server,
        httpx.Client(base_url=server.url, trust_env=False) as client,
    ):
        yield client


def act(client, token, **fields):
    return client.post("api/actions", json={"kind": "label", "token": token} | fields)


def ids_for(client, holder, count=10, **fields):
    return {card["id"] for card in client.post("api/next", json={"holder": holder, "count": count} | fields).json()}


def test_a_repeated_action_counts_once(client, project):
    for _ in range(2):
        assert act(client, "t1", ids=["1"], labels=["a"]).json() == {"action": 1}
        assert act(client, "t2", kind="rename_class", name="a", to="b").json() == {"action": 2}
    assert len(project.history()) == 2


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
    with Server(tmp_path / "p", port=0) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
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
    with Server(tmp_path / "p", port=0) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        (id,) = ids_for(client, "tab", 1)
        assert act(client, "t", ids=[id], labels=["red"]).status_code == 200
        deadline = time.monotonic() + 10
        while not (problem := client.get("api/state").json()["problem"]) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert "relocate" in problem
        assert client.get("api/export").text.count("person") == 1


def downloaded(client):
    return list(csv.DictReader(io.StringIO(client.get("api/export").text)))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_download_equals_an_export_however_the_answers_came(tmp_path, task):
    X, y = blobs(150, spread=1)
    project = Project.create(tmp_path / "p", X, task=task)
    with Server(project.folder, port=0) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        for item in range(25):
            act(client, f"t{item}", ids=[str(item)], labels=[str(y[item])])
            server.live.project.trainer.update()
        Project(project.folder).export(tmp_path / "export.csv")
        assert downloaded(client) == read_csv(tmp_path / "export.csv")


def test_the_download_has_the_items_that_another_process_encoded(tmp_path, table, monkeypatch):
    monkeypatch.setattr("fewlabel.web.live.Live._encode", lambda self: time.sleep(0.05))
    project = Project.create(tmp_path / "p", table[0], encode=False)
    project.tell(range(12), table[1][:12])
    with Server(project.folder, port=0) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        assert sum(bool(row["label"]) for row in downloaded(client)) == 12
        project.encoding.finish()
        assert all(row["label"] for row in downloaded(client))
