"""Shared fixtures, and the rule that no test may be skipped in CI."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

DATA_DIRECTORY = Path(os.environ.get("SEGUE_DATA") or Path(__file__).parents[2] / "shared" / "data")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """Return the directory of real videos: SEGUE_DATA, or shared/data beside the checkout."""
    if not DATA_DIRECTORY.is_dir():
        pytest.skip(f"{DATA_DIRECTORY} does not exist; set SEGUE_DATA to the real videos.")
    return DATA_DIRECTORY


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEGUE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def browser():
    """Yield the system's Chromium, which unlike Playwright's own plays H.264 and AAC."""
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH; install it to test the pages.")
    from playwright.sync_api import sync_playwright

    arguments = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=arguments) as instance,
    ):
        yield instance


@pytest.fixture
def page(browser):
    """Yield a new tab. An uncaught error in its scripts fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        tab = context.new_page()
        tab.on("pageerror", errors.append)
        yield tab
    assert not errors


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


def _fail_if_skipped_in_ci(report):
    """Turn a skip into a failure if CI has the real videos: it then has every dependency."""
    is_full_ci = os.environ.get("CI") == "true" and DATA_DIRECTORY.is_dir()
    if is_full_ci and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr[-1]}"
    return report
