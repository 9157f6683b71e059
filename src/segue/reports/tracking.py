"""The report of `track`."""

from typing import Literal

from pydantic import BaseModel

from segue.reports.models import Report, format_count


class TrackedPerson(BaseModel):
    """A person whose keypoints were written."""

    person: int
    frames_seen: int
    confidence: float
    """The mean keypoint confidence, 0-1, over the frames in which the person was detected."""
    absent: list[tuple[float, float]]
    """The spans, in seconds, in which the person was not detected."""


class TrackReport(Report):
    """The report of `track`."""

    job: Literal["track"] = "track"
    overlay: str | None
    frames: int
    parts: list[str]
    people_found: int
    people: list[TrackedPerson]
    cuts: list[float]
    """The times of shot changes, in seconds."""

    def format_summary(self) -> str:
        paths = " and ".join(filter(None, [self.output, self.overlay]))
        numbers = ", ".join(str(entry.person) for entry in self.people)
        people = f"person {numbers} of {self.people_found}" if self.people else "no person"
        return f"Wrote {paths}: {format_count(self.frames, 'frame')}, {people}."
