"""Added items that have drifted, in headless Chromium."""

import test_page
from conftest import blobs, write_csv
from playwright.sync_api import expect
from test_page import go, shown

browser, visit, served = test_page.browser, test_page.visit, test_page.served


def test_progress_tells_of_a_drift_and_the_first_question_is_from_it(visit, taught, tmp_path, request):
    taught.add(write_csv(tmp_path / "later.csv", list("abcd"), (blobs(20, width=4)[0] + 40).tolist()))
    page = visit(f"{request.getfixturevalue('served')}#progress")
    expect(page.locator(".drift")).to_contain_text("The 20 items added from later.csv have drifted")
    expect(page.get_by_text("The model's view")).to_be_visible()
    go(page, "Label")
    assert int(shown(page)) >= 120
    expect(page.locator(".stage")).to_contain_text("a suggestion may be far off")
