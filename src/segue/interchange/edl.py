"""Reading the events of a CMX 3600 EDL."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import PureWindowsPath

from segue.core.errors import SegueError
from segue.interchange.events import Event, Source
from segue.interchange.timecode import TIMECODE_PATTERN, parse_timecode

_EVENT = re.compile(
    r"(?P<number>\d+)\s+(?P<reel>\S.{0,200}?)\s+(?P<channels>\S+)\s+"
    r"(?P<transition>C|D|W\d+|K(?: ?[BO])?)\s+(?:(?P<frames>\d+)\s+)?"
    rf"(?P<times>(?:{TIMECODE_PATTERN}\s*){{4}})",
    re.I,
)
_COMMENT = re.compile(
    r"\*?\s*(?:(?P<side>FROM|TO) (?P<kind>CLIP NAME|CLIP|FILE)|SOURCE FILE)\s*:(?P<name>.+)", re.I
)
_MOTION = re.compile(r"M2\s+(?P<reel>\S.{0,200}?)\s+(?P<fps>[-+]?\d+(?:[.,]\d+)?)(?:\s|$)", re.I)
_BLACK_REEL = re.compile(r"BL|BLK|BLACK|BARS", re.I)
_PLACEHOLDER_REEL = re.compile(r"AX|AUX|NONE|UNKNOWN", re.I)
# Speeds have one decimal, and editors round or truncate 29.97.
_SPEED_TOLERANCE_FPS = Fraction(8, 100)


@dataclass
class _EventLines:
    """The lines that share an event number. A transition has two: from, and to."""

    lines: list[tuple[int, re.Match[str]]]
    is_drop_frame: bool
    comments: list[re.Match[str]] = field(default_factory=list)
    retimed_reels: set[str] = field(default_factory=set)


def is_edl(text: str) -> bool:
    """Return whether any line of `text` is a CMX 3600 event."""
    return any(_EVENT.match(line.strip()) for line in text.split("\n"))


def parse_edl(text: str, frame_rate: Fraction) -> list[Event]:
    """Return an EDL's events, without black. Raises `SegueError` for a malformed event.

    An EDL states no frame rate, so `frame_rate` is assumed.
    """
    events: list[Event] = []
    # By `is_video` and the timeline position where they end.
    ending_events: dict[tuple[bool, Fraction], Event | None] = {}
    for group in _group_lines(text, frame_rate):
        for index, (line_number, line) in enumerate(group.lines):
            event = _parse_event(group, index, f"line {line_number}", frame_rate)
            outgoing = ending_events.get((event.is_video, event.position))
            if outgoing and line["transition"][0].upper() in "DW" and line["frames"]:
                # The outgoing clip continues under a dissolve or wipe.
                end = outgoing.end + min(int(line["frames"]) / frame_rate, event.end - event.start)
                handle = replace(outgoing, position=event.position, start=outgoing.end, end=end)
                events.append(replace(handle, is_handle=True))
            # The first line of a transition may have zero duration and omit the name.
            if not (outgoing and event.start == event.end == outgoing.end):
                is_black = _BLACK_REEL.fullmatch(line["reel"])
                ending_events[event.is_video, event.end_position] = None if is_black else event
                events += [] if is_black or event.start == event.end else [event]
    return events


def _group_lines(text: str, frame_rate: Fraction) -> Iterator[_EventLines]:
    group, is_drop_frame = None, False
    for line_number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.upper().startswith("FCM"):
            is_drop_frame = "NON" not in line.upper()
        elif match := _EVENT.match(line):
            if group is None or match["number"] != group.lines[0][1]["number"]:
                yield from filter(None, [group])
                group = _EventLines([], is_drop_frame)
            group.lines.append((line_number, match))
        elif re.match(r"\d+\s", line) and re.search(TIMECODE_PATTERN, line):
            raise SegueError(
                f"line {line_number}: '{line[:90]}' is not a complete event. Export it again."
            )
        elif group and re.match(r"M2\s", line, re.I):
            group.retimed_reels |= _find_retimed_reels(line, group, frame_rate)
        elif group and (comment := _COMMENT.match(line)):
            group.comments.append(comment)
    yield from filter(None, [group])


def _find_retimed_reels(line: str, group: _EventLines, frame_rate: Fraction) -> set[str]:
    """Return the reels of `group` that an `M2` line plays at another speed than `frame_rate`."""
    motion, reels = _MOTION.match(line), {match["reel"] for _, match in group.lines}
    if motion is None:
        return reels
    if abs(Fraction(motion["fps"].replace(",", ".")) - frame_rate) <= _SPEED_TOLERANCE_FPS:
        return set()
    return reels & {motion["reel"]} or reels


def _parse_event(group: _EventLines, index: int, location: str, frame_rate: Fraction) -> Event:
    _, line = group.lines[index]
    timecodes = re.findall(TIMECODE_PATTERN, line["times"])
    try:
        start, end, position, end_position = (
            parse_timecode(timecode, frame_rate, drop_frame=group.is_drop_frame)
            for timecode in timecodes
        )
    except SegueError as error:
        raise SegueError(f"{location}: {error}") from error
    # Source and timeline may drop frame numbers differently, which makes 0.1% of difference.
    tolerance = 2 / frame_rate + (end - start) / 500
    is_retimed = abs((end - start) - (end_position - position)) > tolerance
    source, clip_name = _identify_source(group, index)
    return Event(
        location=location,
        source=source,
        is_video="V" in line["channels"].upper() or line["channels"].upper() == "B",
        position=position,
        start=start,
        end=end,
        clip_name=clip_name,
        is_retimed=is_retimed or line["reel"] in group.retimed_reels,
        is_drop_frame=group.is_drop_frame or ";" in timecodes[0],
    )


def _identify_source(group: _EventLines, index: int) -> tuple[Source, str]:
    """Return the source of one line of `group`, and its clip name."""
    reel = group.lines[index][1]["reel"]
    reels = [line["reel"] for _, line in group.lines if not _BLACK_REEL.fullmatch(line["reel"])]
    to_comments = [c for c in group.comments if (c["side"] or "").upper() == "TO"]
    if to_comments and index == len(group.lines) - 1:
        comments = to_comments
    else:
        comments = [c for c in group.comments if c not in to_comments and reels[:1] == [reel]]
    clip_name = file_name = ""
    for comment in comments:
        if (comment["kind"] or "").upper() == "CLIP NAME":
            clip_name = comment["name"].strip()
        elif PureWindowsPath(comment["name"].strip()).suffix or not clip_name:
            file_name = comment["name"].strip()
    is_path = len(PureWindowsPath(file_name).parts) > 1
    distinct_reel = "" if is_path or _PLACEHOLDER_REEL.fullmatch(reel) else reel
    return Source(file_name or clip_name, distinct_reel), clip_name
