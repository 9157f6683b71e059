"""SMPTE timecode: `01:00:12:05`, or `01:00:12;05` for drop-frame."""

import re
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction

from timecode.timecode import Timecode

from segue.core.errors import SegueError
from segue.media.audio import AudioStream
from segue.media.container import find_video_stream, open_container, read_tags
from segue.media.video import Video, open_video

TIMECODE_PATTERN = r"\d{1,2}[:;.]\d\d[:;.]\d\d[:;.]\d{2,3}"


def parse_timecode(timecode: str, frame_rate: Fraction, *, drop_frame: bool = False) -> Fraction:
    """Return the elapsed seconds from `00:00:00:00`. At NTSC rates they differ from the label's.

    `timecode` matches `TIMECODE_PATTERN`. It is drop-frame if it has a semicolon or `drop_frame` is
    true. Raises `SegueError` if a field is out of range.
    """
    # `Timecode` checks no field, reads "." as a decimal point and infers drop-frame by rate.
    label, nominal_rate = re.sub(r"[;.]", ":", timecode), round(frame_rate)
    _, minutes, seconds, frames = map(int, label.split(":"))
    if frames >= nominal_rate or minutes >= 60 or seconds >= 60:
        raise SegueError(
            f"{timecode} is not a timecode at the video's frame rate, {float(frame_rate):.5g}. "
            "Export the list from a timeline at that rate."
        )
    is_drop_frame = (drop_frame or ";" in timecode) and nominal_rate % 30 == 0
    label_rate = nominal_rate * Fraction(1000, 1001 if is_drop_frame else 1000)
    return Timecode(label_rate, label).frame_number / frame_rate


def get_start_timecode_s(video: Video) -> Fraction:
    """Return the timecode of the first frame of `video`, in seconds; 0 if it has none."""
    return _parse_timecode_tag(video.metadata, video.frame_rate)


def read_audio_timecode_s(stream: AudioStream, frame_rate: Fraction) -> Fraction:
    """Return the timecode of time 0 of `stream`, in seconds; 0 if its file has none.

    `frame_rate` applies to a timecode tag in a file without a video stream.
    """
    with open_container(stream.path) as container:
        tags = read_tags(container, container.streams[stream.stream_index])
        has_video = find_video_stream(container) is not None
    if has_video:
        return get_start_timecode_s(open_video(stream.path))
    # A Broadcast WAV counts samples since midnight.
    if (samples := tags.get("time_reference", "")).isdecimal():
        return Fraction(int(samples), stream.format.sample_rate)
    return _parse_timecode_tag(tags, frame_rate)


def _parse_timecode_tag(tags: Mapping[str, str], frame_rate: Fraction) -> Fraction:
    if re.fullmatch(TIMECODE_PATTERN, tags.get("timecode", "")):
        with suppress(SegueError):
            return parse_timecode(tags["timecode"], frame_rate)
    return Fraction(0)
