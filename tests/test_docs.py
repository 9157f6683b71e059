"""The documentation's links resolve, and its commands parse."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from segue.cli.app import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def list_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def list_commands(page):
    """Return the arguments after `segue` of each example on the page."""
    lines = "".join(list_code_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("segue ")]


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_and_commands_parse(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file() and (not anchor or anchor in list_anchors(target)), (name, anchor)
    for argv in list_commands(page):
        command = typer.main.get_group(build_app())
        while hasattr(command, "commands"):
            command = command.commands[argv.pop(0)]
        assert command.make_context("segue", argv).params
