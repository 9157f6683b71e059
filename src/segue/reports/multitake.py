"""The reports of `slots`."""

from typing import Literal

from pydantic import BaseModel

from segue.reports.models import BridgeEntry, BridgeReport, Report, SourceRange, format_count


class SectionEntry(BaseModel):
    """One section of the piece. `start` and `end` are seconds in the first take."""

    start: float
    end: float
    takes: list[SourceRange | None]
    """The section's range in each take, or None if the take lacks it."""


class SwitchEntry(BridgeEntry):
    """The bridge into a section, in the first take's seconds. Takes and sections are one-based."""

    section: int
    from_take: int
    to_take: int


class SlotsReport(Report):
    """The report of `slots`. Its `output` is the HTML page."""

    job: Literal["slots"] = "slots"
    sections: list[SectionEntry]
    bridges: list[SwitchEntry]

    def format_summary(self) -> str:
        bridge_count = sum(bool(bridge.made_frames) for bridge in self.bridges)
        counts = {"take": len(self.inputs), "section": len(self.sections), "bridge": bridge_count}
        text = ", ".join(format_count(count, noun) for noun, count in counts.items())
        return f"Wrote {self.output}: {text}. Open it in a browser."


class CombinationReport(BridgeReport):
    """The report of `slots --choose`."""

    job: Literal["slots"] = "slots"  # type: ignore[assignment]
    sections: list[SectionEntry]
    choice: list[int]
    """The one-based take of each section."""
