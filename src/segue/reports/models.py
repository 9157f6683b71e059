"""The base class of all reports, and the reports of `join`, `cut` and `fill`.

Field names and values are a stored format. The modules that define reports import quickly: they
load NumPy only inside functions.
"""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from segue.core.times import format_time
from segue.timeline.bridge import Bridge, BridgeMethod
from segue.timeline.frames import FrameOrigin

if TYPE_CHECKING:
    from segue.timeline.edit import Edit
    from segue.timeline.plan import Plan

REPORT_FORMAT = 1


class Report(BaseModel):
    """The return value of a job, which `--report` writes."""

    format: int = REPORT_FORMAT
    job: str
    inputs: list[str]
    output: str | None
    warnings: list[str] = []

    def format_summary(self) -> str:
        """Return the text that the command prints when the job succeeds."""
        return f"Wrote {self.output}."


class BridgeEntry(BaseModel):
    """One edit point or gap, in output seconds. A hard cut has `start` equal to `end`."""

    start: float
    end: float
    cut_time: float
    similarity: float
    confidence: float
    method: BridgeMethod
    reason: str | None
    made_frames: list[int]
    """The zero-based output indices of the synthesized frames."""
    origins: list[FrameOrigin] = []
    """For each synthesized frame: retrieved from a performer, generated, or interpolated."""

    @classmethod
    def from_bridge(cls, bridge: Bridge, first_index: int) -> BridgeEntry:
        """Describe `bridge`, whose first frame is output frame `first_index`."""
        return cls(
            start=float(bridge.start),
            end=float(bridge.end),
            cut_time=float(bridge.cut_time),
            similarity=round(bridge.similarity, 4),
            confidence=round(bridge.confidence, 4),
            method=bridge.method,
            reason=bridge.reason,
            made_frames=list(range(first_index, first_index + len(bridge.times))),
            origins=list(bridge.origins),
        )


class SourceRange(BaseModel):
    """A range of an input that the output plays, in that input's seconds."""

    input: str
    start: float
    end: float


class BridgeReport(Report):
    """The report of `join`, `cut` and `fill`."""

    job: Literal["join", "cut", "fill"]
    duration: float
    frames: int
    pieces: list[SourceRange]
    bridges: list[BridgeEntry]

    def format_summary(self) -> str:
        synthesized = [bridge for bridge in self.bridges if bridge.made_frames]
        bridges = format_count(len(synthesized), "bridge")
        text = f"Wrote {self.output}: {self.duration:.2f} s, {bridges}"
        if synthesized:
            frame_count = sum(len(bridge.made_frames) for bridge in synthesized)
            confidence = min(bridge.confidence for bridge in synthesized)
            frames = format_count(frame_count, "synthesized frame")
            text += f" ({frames}, lowest confidence {confidence:.2f})"
        if hard_cut_count := len(self.bridges) - len(synthesized):
            text += f", {format_count(hard_cut_count, 'hard cut')}"
        return f"{text}."


class RemovalReport(Report):
    """The report of `cut --dry-run`: the spans that would be removed, in the video's seconds."""

    removed: list[tuple[float, float]]

    def format_summary(self) -> str:
        total_s = sum(end - start for start, end in self.removed)
        totals = f"{format_count(len(self.removed), 'span')}, {total_s:.1f} s in all"
        return f"Wrote {self.output}: {totals}. Edit it, then give it to cut --edits."


def describe_plan(edit: Edit, plan: Plan) -> dict[str, Any]:
    """Return the `duration`, `frames`, `pieces` and `bridges` of a `BridgeReport`."""
    clips = [(str(edit.videos[c.source].path), float(c.start), float(c.end)) for c in edit.clips]
    return {
        "duration": float(plan.end),
        "frames": plan.frame_count,
        "pieces": [SourceRange(input=path, start=start, end=end) for path, start, end in clips],
        "bridges": [BridgeEntry.from_bridge(b, r.start) for b, r in plan.list_bridge_ranges()],
    }


def list_bridge_warnings(plan: Plan) -> list[str]:
    """Return a warning for each bridge that may show or was left a hard cut."""
    return [f"At {format_time(float(b.cut_time))} s: {b.reason}" for b in plan.bridges if b.reason]


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, with an "s" unless `count` is 1."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
