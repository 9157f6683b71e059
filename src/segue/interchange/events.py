"""The format-independent model of an imported timeline's clips."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Source:
    """The media that a clip plays. Two clips play the same media if their sources are equal."""

    name: str
    """A path or URL if the file gives one, else a clip name; empty if it gives neither."""
    reel: str = ""
    """An EDL's reel, unless that is a placeholder such as `AX`."""


@dataclass(frozen=True)
class Event:
    """One clip. Times are in seconds."""

    location: str
    """Its location in the file, for error messages."""
    source: Source | None
    """None for a title or other generated clip."""
    is_video: bool
    position: Fraction
    """Its start on the timeline."""
    start: Fraction
    end: Fraction
    """`start` and `end` are on the source's timecode."""
    clip_name: str = ""
    source_start: Fraction | None = None
    """The timecode of the source's first frame, if the file states it."""
    is_retimed: bool = False
    is_drop_frame: bool = False
    is_handle: bool = False
    """Whether it is beyond its clip's in or out point, and so visible only in a transition."""

    @property
    def end_position(self) -> Fraction:
        return self.position + self.end - self.start
