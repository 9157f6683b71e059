"""Parsing a job list: one command per line, as people type, paste or export it. No shell runs."""

import os
import re
from dataclasses import dataclass

from segue.core.errors import SegueError
from segue.core.files import PathLike, read_text
from segue.core.limits import check_limit

MAX_JOBS = 10_000
MAX_LINE_CHARACTERS = 1_000_000

# Word processors curl quotes, and turn two hyphens into a dash.
_QUOTES = '"\u201c\u201d\u201e'
_DASHED_OPTION = re.compile(r"^[\u2013\u2014]-?(?=([a-z]{2})|[a-z])")
_BLANK_OR_COMMENT = re.compile(r"""[\s,;|"]*(?:$|#|//|::|rem\b)""", re.I)
_CONTINUATION = re.compile(r"(?<=\s)[\\^`]\s*$")
# A spreadsheet quotes a cell that has a comma or a quote, and adds any empty columns.
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
_PROMPT_AND_PROGRAM = re.compile(r"\A(?:[$%>]\s+)?(?:segue(?:\.exe)?\s+)?", re.I)
_SHELL_OPERATOR = re.compile(r"(?:&&?|\|\|?|;|<|\d?>[>&\d]*)(?=\s|$)")
# A backslash is a Windows path separator, except where a terminal escaped a dragged file name.
_ESCAPE = "" if os.name == "nt" else r"""\\(?P<escaped>['"()&]|[ ](?!-))|"""
_TOKEN = re.compile(
    rf"""{_ESCAPE}
    [{_QUOTES}](?P<double>[^{_QUOTES}]*)[{_QUOTES}]
    | (?<![^\s=/"])'(?P<single>[^']*)'
    | (?<!\S)\u2018(?P<curled>.*?)\u2019(?!\w)
    | (?P<literal>[^\s{_QUOTES}'] | (?<=\S)')""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class CommandLine:
    """One command, with its continuation lines joined."""

    number: int
    """Its first line in the file, from 1."""
    text: str


def read_job_list(path: PathLike) -> list[CommandLine]:
    """Return the commands in `path`. Raises `SegueError` if there are none, or over `MAX_JOBS`."""
    lines: list[CommandLine] = []
    parts: list[str] = []
    for number, row in enumerate([*read_text(path).split("\n"), ""], 1):
        if not parts and _BLANK_OR_COMMENT.match(row):
            continue
        parts.append(_CONTINUATION.sub("", row).strip())
        if not _CONTINUATION.search(row):
            lines.append(CommandLine(number + 1 - len(parts), _strip_command(" ".join(parts))))
            parts = []
    if not lines:
        raise SegueError(
            f"{path} lists no jobs. Write one per line, such as: cut a.mp4 --silences -o b.mp4"
        )
    check_limit(len(lines), MAX_JOBS, f"The number of jobs in {path}", "Split the list.")
    return lines


def split_arguments(text: str) -> list[str]:
    """Return a command's arguments. Quotes group words, and `#` starts a comment.

    Raises `SegueError` for an unclosed quote, a shell operator or invalid UTF-8.
    """
    check_limit(len(text), MAX_LINE_CHARACTERS, "The line's length", "Is it the right file?")
    if "\ufffd" in text:
        raise SegueError("The line has a character that is not UTF-8. Save the list as UTF-8.")
    arguments: list[list[str]] = [[]]
    index = 0
    while index < len(text):
        starts_argument = not arguments[-1]
        if text[index].isspace():
            arguments += [] if starts_argument else [[]]
            index += 1
            continue
        if starts_argument and text[index] == "#":
            break
        if starts_argument and (operator := _SHELL_OPERATOR.match(text, index)):
            raise SegueError(f"'{operator[0]}' needs a shell. Give each job a line of its own.")
        token = _TOKEN.match(text, index)
        if token is None:
            raise SegueError(f"The quote in {text[index:][:40]} is not closed. Close or remove it.")
        arguments[-1].append(token[token.lastgroup or 0])
        index = token.end()
    return [_normalize_argument("".join(tokens)) for tokens in arguments if tokens]


def _strip_command(text: str) -> str:
    text = text.strip(",; \t")
    if cell := _QUOTED_CELL.fullmatch(text):
        text = cell[1].replace('""', '"').strip()
    return _PROMPT_AND_PROGRAM.sub("", text)


def _normalize_argument(text: str) -> str:
    if os.path.lexists(text):
        return text
    text = _DASHED_OPTION.sub(lambda dash: "--" if dash[1] else "-", text)
    option, equals, value = text.partition("=") if text.startswith("--") else ("", "", text)
    return option + equals + os.path.expanduser(value.replace("\\", os.sep))  # noqa: PTH111
