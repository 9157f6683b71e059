"""Parsing of time tables: CSV in any spreadsheet dialect, Audacity labels and text lists.

    beats = [row.start for row in read_times("beats.txt")]
    spans = [(row.start, row.end) for row in read_time_pairs("coughs.csv")]

A header row selects the time columns. Without one, the times are the first cells after any label.
"""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import takewhile
from operator import add

from segue.core.errors import SegueError
from segue.core.files import PathLike, read_text
from segue.core.limits import MAX_LINES, check_limit
from segue.core.times import parse_time

# In priority order. The comma is late, since it is a decimal mark in tables with other separators.
_SEPARATORS = "\t;|, "
# Blank lines, comments (but not a spreadsheet's #VALUE!), Markdown's fences and rules, and
# frequencies under an Audacity label.
_IGNORED_LINE = re.compile(r"""[\s,;|"]*(?:$|#(?!N/A|[A-Z/0]+[!?])|//|```|:?---|\\)""")
# A spreadsheet's total row would parse as another span, and remove frames that were not listed.
_TOTAL_LABEL = r"""[ "]*(?:(?:grand |sub)?totals?|sum):?[ "]*"""
_HAS_TOTAL_LABEL = re.compile(rf"(?:^|[\t;|,]){_TOTAL_LABEL}(?:$|[\t;|,])", re.I)
_STARTS_WITH_TOTAL_LABEL = re.compile(rf"[\t;|,]*{_TOTAL_LABEL}[\t;|,]", re.I)
_AUDACITY_LABEL = re.compile(r"(?:\d+[.,]\d{6}\t){2}")
_SUM_TOLERANCE_S = Fraction(1, 100)
_SPAN_SEPARATOR = re.compile(r"(?<=[\ds])\s*(?:-->|[-\u2013\u2014]|\.\.|\bto\b)\s*(?=\d)", re.I)
# A line that starts with a number or has a decimal cell is a malformed data row, not a title.
_MALFORMED_DATA_ROW = re.compile(
    r"""^[\s"']*-?[\d.:]+\b(?! [a-zA-Z]{3})|[\t;,] ?\d+[.:][\d.:]+(?![^\t;,])"""
)
_SCIENTIFIC_NOTATION = re.compile(r"\d(?:\.\d{1,30})?e[-+]?0?\d", re.I)
# In priority order, so that "End time in seconds" has the role "end".
_ROLE_KEYWORDS = {
    "end": {"end", "stop", "to", "out", "until", "finish"},
    "length": {"duration", "length"},
    "start": {"start", "begin", "beginning", "from", "in", "onset"},
    "time": {"time", "times", "timestamp", "seconds", "t"},
}
_MS_UNITS = {"ms", "msec", "millis", "milliseconds"}
_UNSUPPORTED_UNITS = {"frame", "frames", "sample", "samples", "minutes"}


@dataclass(frozen=True)
class TimeRow:
    """One row's 1-based line number and times in seconds. For a single time, `end` is `start`."""

    line: int
    start: Fraction
    end: Fraction


@dataclass(frozen=True)
class _Column:
    index: int
    role: str
    words: set[str]


def read_times(path: PathLike) -> list[TimeRow]:
    """Read the first time of each row, in file order. Raise `SegueError` for a malformed row."""
    return _read_table(path, time_count=1)


def read_time_pairs(path: PathLike) -> list[TimeRow]:
    """Read the start and end of each row, in file order. They may be equal or reversed.

    Raises `SegueError` with the line number for a malformed or ambiguous row.
    """
    return _read_table(path, time_count=2)


def _read_table(path: PathLike, *, time_count: int) -> list[TimeRow]:
    lines = unicodedata.normalize("NFKC", read_text(path)).split("\n")
    check_limit(len(lines), MAX_LINES, f"The number of lines in {path}", "Is it the right file?")
    try:
        return list(_drop_totals(_parse_rows(lines, time_count), lines))
    except (SegueError, csv.Error) as error:
        raise SegueError(f"{path}, {error}") from error


def _parse_rows(lines: list[str], time_count: int) -> list[TimeRow]:
    for line_number, line in enumerate(lines, 1):
        if header := _parse_header(line, time_count):
            return list(_parse_rows_with_header(lines, line_number, *header))
        if _find_time_cells(line, time_count):
            break
    return list(_parse_rows_without_header(lines, time_count))


def _drop_totals(rows: list[TimeRow], lines: list[str]) -> Iterator[TimeRow]:
    """Skip rows that are labeled "total" or "sum" and equal the sums of the preceding rows."""
    grand_total, subtotal = [Fraction(0)] * 2, [Fraction(0)] * 2
    for row in rows:
        line, times = lines[row.line - 1], [row.start, row.end]
        if row is not rows[0] and _HAS_TOTAL_LABEL.search(line) and not _AUDACITY_LABEL.match(line):
            errors = (max(abs(row.start - a), abs(row.end - b)) for a, b in (grand_total, subtotal))
            if min(errors) <= _SUM_TOLERANCE_S:
                subtotal = [Fraction(0)] * 2
                continue
            if row is rows[-1] and _STARTS_WITH_TOTAL_LABEL.match(line):
                raise SegueError(
                    f"line {row.line}: '{line.strip()[:60]}' is labeled as a total, but is not "
                    "the sum of the rows above. Delete it, or give it another label."
                )
        grand_total = list(map(add, grand_total, times, strict=True))
        subtotal = list(map(add, subtotal, times, strict=True))
        yield row


def _split_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = _SPAN_SEPARATOR.sub("-", " ".join(line.split()))
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _parse_seconds(cell: str) -> Fraction:
    cell = cell.strip().strip("'")
    seconds = Fraction(cell) if _SCIENTIFIC_NOTATION.fullmatch(cell) else parse_time(cell)
    return seconds.limit_denominator()  # So that 0.30000000000000004 is 0.3.


def _is_time(cell: str) -> bool:
    try:
        _parse_seconds(cell)
    except SegueError:
        return False
    return True


def _parse_header(line: str, time_count: int) -> tuple[str, list[_Column]] | None:
    """Return the separator and the columns to read, or None if `line` is not a header."""
    for separator in _SEPARATORS:
        cells = _split_cells(line, separator)
        by_role: dict[str, _Column] = {}
        for index, cell in enumerate(cells):
            words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", cell)}
            if roles := [role for role, keywords in _ROLE_KEYWORDS.items() if words & keywords]:
                by_role.setdefault(roles[0], _Column(index, roles[0], words))
        start = by_role.get("start") or by_role.get("time")
        end = by_role.get("end") or by_role.get("length")
        columns = [column for column in (start, end)[:time_count] if column]
        if len(columns) < time_count or any(map(_is_time, cells)):
            continue
        # Exclude titles: a header has several cells, or starts with the column names.
        if separator == " " and columns[0].index == 0 and columns[-1].index == time_count - 1:
            return (separator, columns) if time_count == 2 else None
        if separator != " " and (sum(map(bool, cells)) > 1 or columns[0].words & _MS_UNITS):
            return separator, columns
    return None


def _parse_rows_with_header(
    lines: list[str], header_line: int, separator: str, columns: list[_Column]
) -> Iterator[TimeRow]:
    names = _split_cells(lines[header_line - 1], separator)
    for column in columns:
        if column.words & _UNSUPPORTED_UNITS:
            raise SegueError(
                f"line {header_line}: the column '{names[column.index]}' is not in seconds. Give "
                "seconds (12.5) or [h:]mm:ss.f (1:02.5)."
            )
    if separator == " ":
        yield from _parse_rows_without_header([""] * header_line + lines[header_line:], 2, columns)
        return
    body = lines[header_line:]
    data_lines = ("" if _IGNORED_LINE.match(line) and '"' not in line else line for line in body)
    reader = csv.reader(data_lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        line_number = header_line + reader.line_num
        if not "".join(cells).strip() or [cell.strip() for cell in cells] == names:
            continue
        if separator == "," and any(cells[len(names) :]) and sum(map(str.isdigit, cells)) > 2:
            raise _build_ambiguous_row_error(line_number, lines[line_number - 1])
        cells += [""] * len(names)
        times = [cells[column.index] for column in columns]
        if all(map(_is_time, times)) or not _HAS_TOTAL_LABEL.search(lines[line_number - 1]):
            yield _parse_row(line_number, times, columns)


def _parse_rows_without_header(
    lines: list[str], time_count: int, columns: list[_Column] | None = None
) -> Iterator[TimeRow]:
    titles, has_rows = [], False
    for line_number, line in enumerate(lines, 1):
        if _IGNORED_LINE.match(line):
            continue
        times = _find_time_cells(line, time_count)
        if len(times) > time_count and times[0].isdigit():  # A row number, or part of "1,5".
            raise _build_ambiguous_row_error(line_number, line)
        if times:
            has_rows = True
            yield _parse_row(line_number, times[:time_count], columns)
        elif _HAS_TOTAL_LABEL.search(line):
            continue
        elif has_rows or _MALFORMED_DATA_ROW.search(line):
            raise _build_missing_time_error(line_number, line, time_count)
        else:
            titles.append((line_number, line))
    if titles and not has_rows:
        raise _build_missing_time_error(*titles[-1], time_count)


def _find_time_cells(line: str, time_count: int) -> list[str]:
    """Return the first run of at least `time_count` time cells in `line`, or an empty list."""
    for separator in _SEPARATORS:
        cells = [cell for cell in _split_cells(line, separator) if cell]
        may_have_label = time_count == 2 and separator != " "
        for first in range(min(len(cells), 1 + may_have_label)):
            endpoints = _SPAN_SEPARATOR.split(cells[first])
            if len(endpoints) == time_count == 2 and all(map(_is_time, endpoints)):
                return endpoints
            times = list(takewhile(_is_time, cells[first:]))
            if len(times) >= time_count:
                return times
    return []


def _parse_row(line_number: int, cells: list[str], columns: list[_Column] | None) -> TimeRow:
    try:
        times = [_parse_seconds(cell) for cell in cells]
    except SegueError as error:
        raise SegueError(f"line {line_number}: {error}") from error
    for index, column in enumerate(columns or ()):
        if column.words & _MS_UNITS and ":" not in cells[index]:
            times[index] /= 1000
        if column.role == "length":
            times[index] += times[0]
    return TimeRow(line_number, times[0], times[-1])


def _build_missing_time_error(line_number: int, line: str, time_count: int) -> SegueError:
    expected = ("a time, such as 12.5", "a start and an end, such as 12.5,1:02.5")[time_count - 1]
    problem = f"line {line_number}: '{line.strip()[:60]}' is not {expected}."
    return SegueError(f"{problem} Correct or delete it.")


def _build_ambiguous_row_error(line_number: int, line: str) -> SegueError:
    return SegueError(
        f"line {line_number}: it is unclear which numbers of '{line.strip()[:60]}' are the times. "
        "Use decimal points, and a header that names every column, such as start,end,note."
    )
