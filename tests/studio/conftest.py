import re
import signal

import httpx
import pytest
from playwright.sync_api import expect

from tests.cli.subprocesses import start_cli

TIMEOUT_MS = 90_000


@pytest.fixture
def workspace_directory(tmp_path):
    """The directory that `studio_url` serves. Override it to start from existing files."""
    return tmp_path / "workspace"


@pytest.fixture
def studio_url(workspace_directory):
    """The URL of a studio that is started by its command and stopped with Ctrl-C."""
    with start_cli(f"studio --port 0 --no-browser --folder {workspace_directory}") as process:
        try:
            yield re.search(r"http://\S+/", process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGINT)
            stderr = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and "Traceback" not in stderr, stderr


@pytest.fixture
def client(studio_url):
    with httpx.Client(base_url=studio_url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def studio_page(page, studio_url):
    """A browser tab on the studio. A request to any other origin fails the test."""
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.set_default_timeout(TIMEOUT_MS)
    expect.set_options(timeout=TIMEOUT_MS)
    page.goto(studio_url)
    yield page
    assert all(url.startswith(studio_url) for url in urls if url.startswith("http"))
