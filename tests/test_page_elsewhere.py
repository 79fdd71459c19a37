"""The whole job, from a chosen file to the download: in Firefox, and in Chromium behind a TLS proxy."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
import test_page
import test_start
from conftest import blobs, need, read_csv, require, write_csv

from fewlabel import Project
from fewlabel.web.server import StartServer

browser, folder = test_page.browser, test_start.folder

NAMES = ["ant", "bee", "cat"]
# Unless it is told otherwise, nginx rewrites Host to the address of the server behind it.
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location {path} {{ proxy_pass http://{behind}/; proxy_set_header X-Forwarded-Proto https; {more} }}
    }}
}}
"""


def until(get, what):
    deadline = time.monotonic() + 30
    while not (found := get()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.02)
    return found


def program(*names):
    found = (shutil.which(name) or shutil.which(name, path="/usr/sbin") for name in names)
    return next(filter(None, found), None) or need(f"{names[0]} is not installed")


class Tab:
    """What the job needs of a browser. Playwright cannot drive a system's Firefox, so there are two drivers."""

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({selector!r})].map((one) => one.textContent)")

    def ids(self, selector):
        return self.run(f"[...document.querySelectorAll({selector!r})].map((one) => one.dataset.id)")

    def sees(self, selector, words=""):
        until(lambda: any(words in text for text in self.texts(selector)), f"“{words}” in {selector}")


class Chromium(Tab):
    def __init__(self, page):
        self.page, self.run, self.open, self.press = page, page.evaluate, page.goto, page.keyboard.press

    def click(self, xpath):
        self.page.locator(xpath).first.click()

    def fill(self, xpath, text):
        self.page.locator(xpath).fill(text)

    def choose(self, xpath, path):
        self.page.locator(xpath).first.set_input_files(path)

    def start(self, xpath):
        with self.page.expect_navigation():
            self.click(xpath)

    def download(self, xpath):
        with self.page.expect_download() as download:
            self.click(xpath)
        return download.value.path()


class Firefox(Tab):
    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.open = driver, downloads, driver.navigate

    def run(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def press(self, keys):
        codes = {"Control": "\ue009", "Enter": "\ue006", "ArrowLeft": "\ue012"}
        actions, held = (
            self.driver.actions.sequence("key", "keyboard"),
            [codes.get(key, key) for key in keys.split("+")],
        )
        for key in held:
            actions.key_down(key)
        for key in reversed(held):
            actions.key_up(key)
        actions.perform()

    def click(self, xpath):
        self.driver.find_element("xpath", xpath).click()

    def start(self, xpath):
        # A script that runs while its page is being left returns nothing, so wait for the next page.
        before = self.driver.get_url()
        self.click(xpath)
        until(lambda: self.driver.get_url() != before, "the next page")

    def fill(self, xpath, text):
        (field := self.driver.find_element("xpath", xpath)).clear()
        field.send_keys(text)

    def choose(self, xpath, path):
        self.driver.find_element("xpath", xpath).send_keys(str(path))

    def download(self, xpath):
        self.click(xpath)
        # The file is there from the start, and stays empty until all of it has come.
        return until(lambda: [path for path in self.downloads.glob("*.csv") if path.stat().st_size], "the download")[0]


def do_the_job(tab, url, folder, who=None):
    X, y = blobs(300, width=4, spread=8)
    truth = {str(id): NAMES[code] for id, code in enumerate(y)}
    source = write_csv(folder.parent / "animals.csv", list("abcd"), X.round(3).tolist())

    def answer():
        (id,) = until(lambda: tab.ids(".item"), "an item")
        tab.press(str(1 + NAMES.index(truth[id])))
        return id

    def stored():
        tab.sees("#saved", "Saved")
        return project.labels

    tab.open(url)
    tab.choose("//input[@type='file']", source)
    if who:
        tab.fill("//input[@aria-label='Name']", who)
        tab.press("Enter")
    tab.sees("main", "300 items.")
    assert tab.texts(".columns strong") == list("abcd")
    tab.fill("//textarea", "\n".join(NAMES))
    tab.fill("//input[@type='number']", "80")
    tab.start("//button[.='Start labelling']")
    tab.sees(".choice", "cat")
    project = Project(folder / "animals.fewlabel")

    given = [answer() for _ in range(10)]
    tab.press("ArrowLeft")
    tab.sees(".last", f"Taken back: “{truth[given[-1]]}” for item {given[-1]}.")
    assert tab.ids(".item") == [given.pop()]
    assert stored() == {id: truth[id] for id in given}

    tab.click("//nav/a[.='Grid']")
    cells = until(lambda: tab.ids("button.tile"), "the grid")
    tab.click("//button[@class='tile']")
    tab.click("//button[.='Leave it out']")
    tab.sees("main button", f"Confirm {len(cells) - 1} labels")
    time.sleep(0.4)  # A page that nobody can have looked through is not confirmed.
    tab.press("Control+Enter")
    tab.sees("#toast", f"Labelled {len(cells) - 1} items.")
    assert stored() == {id: truth[id] for id in given} | dict.fromkeys(cells[1:], "ant")

    tab.click("//nav/a[.='Label']")
    while until(lambda: tab.ids(".item") or tab.texts(".result"), "an item or the result") and (
        ids := tab.ids(".item")
    ):
        tab.press(str(1 + NAMES.index(truth[ids[0]])))
    tab.sees(".result", "The goal is met")
    assert stored().items() <= truth.items()
    project.export(folder.parent / "export.csv")
    assert read_csv(tab.download("//button[.='Download']")) == read_csv(folder.parent / "export.csv")
    assert {entry["who"] for entry in project.history() if entry["kind"] == "label"} == {who or project.who}

    tab.start("//a[@title='All projects']")
    tab.sees(".class-list a", "animals")
    assert tab.run("location.href") == url.partition("?")[0]


@pytest.fixture
def firefox(tmp_path):
    require("marionette_driver")
    from marionette_driver.marionette import Marionette

    (downloads := tmp_path / "downloads").mkdir()
    prefs = {"browser.download.dir": str(downloads), "browser.download.folderList": 2}
    driver = Marionette(
        bin=program("firefox-esr", "firefox"), port=0, headless=True, prefs=prefs, gecko_log=str(tmp_path / "gecko.log")
    )
    try:
        driver.start_session()
        driver.timeout.implicit = 30
        yield Firefox(driver, downloads)
    finally:
        driver.cleanup()


def test_the_job_in_firefox(firefox, folder):
    with StartServer(folder, port=0) as server:
        do_the_job(firefox, server.url, folder)


@contextmanager
def tls_proxy(folder, url, path, more):
    """Yield the address under which nginx serves `url`."""
    folder.mkdir()
    certify = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    )
    subprocess.run([program("openssl"), *certify.split()], cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, behind = free.getsockname()[1], urlsplit(url)
    (folder / "nginx.conf").write_text(NGINX.format(port=port, path=path, behind=behind.netloc, more=more))
    nginx = subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        until((folder / "nginx.pid").exists, "nginx")  # It writes this file once it listens.
        yield behind._replace(scheme="https", netloc=f"127.0.0.1:{port}", path=path).geturl()
    finally:
        nginx.kill()
        nginx.wait()


@pytest.mark.parametrize(
    ("shared", "path", "more"),
    [(False, "/", ""), (True, "/tools/fewlabel/", ""), (True, "/", "proxy_set_header Host labels.example;")],
    ids=["no token", "token and sub-path", "token and a public name"],
)
def test_the_job_behind_a_tls_proxy(browser, folder, tmp_path, shared, path, more):
    with (
        StartServer(folder, port=0, shared=shared) as server,
        tls_proxy(tmp_path / "nginx", server.url, path, more) as url,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        tab, errors = Chromium(context.new_page()), []
        tab.page.on("pageerror", lambda error: errors.append(error))
        if shared:
            assert tab.open(url.partition("?")[0]).status == 401
            tab.sees("h1", "cannot let you in")
        do_the_job(tab, url, folder, who="Ann")
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in context.cookies()] == [(True, True)] * shared
        assert errors == []
