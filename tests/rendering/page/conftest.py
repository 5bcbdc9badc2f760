import pytest
from browser import BrowserSession


@pytest.fixture(scope="package")
def browser_session(tmp_path_factory):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield BrowserSession(playwright, tmp_path_factory.mktemp("pages"))


@pytest.fixture
def open_page(browser_session):
    browser_session.errors.clear()
    yield browser_session.open_page
    assert browser_session.errors == []
