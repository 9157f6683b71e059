"""The reports of `beats`, `sync` and `train beats`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from segue.reports.models import Report, format_count

if TYPE_CHECKING:
    from segue.dance.planner import SyncPlan
    from segue.dance.source import DanceSource

Curve = list[tuple[float, float]]
"""Pairs of a time in seconds and a value."""


class BeatsReport(Report):
    """The report of `beats`. Times are source seconds."""

    job: Literal["beats"] = "beats"
    start: float
    end: float
    people: int = 0
    motion_beats: list[float]
    beat_confidence: list[float]
    threshold: float
    confidence_curve: Curve = Field([], exclude=True, repr=False)
    speed_curve: Curve = Field([], exclude=True, repr=False)
    """Both curves range from 0 to 1. They are plotted, but not serialized."""

    @classmethod
    def from_dance(cls, dance: DanceSource, inputs: list[str], output: str) -> BeatsReport:
        """Describe the motion beats of `dance`, which is tracked if it has not been."""
        import numpy as np

        analysis = dance.analysis
        times_s = dance.start_s + analysis.times
        speed = np.minimum(analysis.speed / np.percentile(analysis.speed, 99.5), 1)
        confidence = np.interp(analysis.beats_s, analysis.times, analysis.confidence)
        return cls(
            inputs=inputs,
            output=output,
            warnings=dance.collect_warnings(),
            start=dance.start_s,
            end=float(dance.span.end),
            people=len(dance.tracks),
            motion_beats=(dance.start_s + analysis.beats_s).round(3).tolist(),
            beat_confidence=confidence.tolist(),
            threshold=analysis.threshold,
            confidence_curve=np.column_stack([times_s, analysis.confidence]).tolist(),
            speed_curve=np.column_stack([times_s, speed]).tolist(),
        )

    def format_summary(self) -> str:
        rate_hz = len(self.motion_beats) / (self.end - self.start)
        motion_beats = format_count(len(self.motion_beats), "motion beat")
        return f"Wrote {self.output}: {motion_beats}, {rate_hz:.1f} a second."


class BeatMatchEntry(BaseModel):
    """A motion beat that is retimed onto a beat or a half-beat of the music. Times are seconds."""

    source: float
    output: float
    half_beat: bool


class SyncReport(Report):
    """The report of `sync`."""

    job: Literal["sync"] = "sync"
    style: str
    match: str
    """The alignment method: `accents`, `drift` or `greedy`."""
    start: float
    """The source time at which the dance starts."""
    duration: float
    bpm: float
    people: int = 0
    landing_before: float
    landing_after: float
    slowest: float
    fastest: float
    made_frames: int = 0
    matches: list[BeatMatchEntry]
    motion_beats: list[float]
    """Source seconds."""
    music_beats: list[float]
    """Output seconds."""
    time_map: list[tuple[float, float]]
    """Output and source seconds, for every output frame."""

    @classmethod
    def from_plan(
        cls,
        plan: SyncPlan,
        inputs: list[str],
        output: str | None = None,
        warnings: Sequence[str] = (),
    ) -> SyncReport:
        """Describe `plan`. `output` and `warnings` are from rendering it, if it was rendered."""
        import numpy as np

        from segue.dance import metrics

        retiming, start_s = plan.retiming, plan.dance.start_s
        output_s, source_s, accents_s = retiming.output_s, retiming.source_s, retiming.accents_s
        targets_s = plan.music.beats_s + plan.options.offset_s
        retimed_s = np.interp(accents_s, source_s, output_s)
        grid_s = metrics.insert_half_beats(targets_s)
        grid_indices = metrics.find_nearest_indices(grid_s, retimed_s)
        is_matched = np.abs(retimed_s - grid_s[grid_indices]) <= metrics.ALIGNMENT_SIGMA_S
        matches = np.column_stack([start_s + accents_s, retimed_s, grid_indices])[is_matched]
        speeds = np.diff(source_s) / np.diff(output_s)
        return cls(
            inputs=inputs,
            output=output,
            warnings=[*plan.warnings, *warnings],
            style=plan.options.style,
            match=retiming.match,
            start=start_s,
            duration=float(plan.dance.duration),
            bpm=60 / float(np.median(np.diff(plan.audible_beats_s))),
            people=plan.person_count,
            landing_before=metrics.compute_alignment_score(targets_s, accents_s),
            landing_after=metrics.compute_alignment_score(targets_s, retimed_s),
            slowest=speeds.min(),
            fastest=speeds.max(),
            made_frames=int(np.count_nonzero(plan.frame_positions % 1)) if output else 0,
            matches=[
                BeatMatchEntry(source=source, output=retimed, half_beat=grid_index % 2 == 1)
                for source, retimed, grid_index in matches.tolist()
            ],
            motion_beats=(start_s + accents_s).tolist(),
            music_beats=plan.audible_beats_s.tolist(),
            time_map=np.column_stack([output_s, start_s + source_s]).tolist(),
        )

    def compute_speed_curve(self) -> Curve:
        """Return the playback speed between each pair of consecutive output frames."""
        return [
            ((time + next_time) / 2, (next_source - source) / (next_time - time))
            for (time, source), (next_time, next_source) in pairwise(self.time_map)
        ]

    def format_summary(self) -> str:
        details = f"({self.bpm:.0f} bpm, speed {self.slowest:.2f}-{self.fastest:.2f}x)."
        if self.match == "drift":
            shift_s = max(abs(source - self.start - output) for output, source in self.time_map)
            text = (
                f"only drift from the beat was taken out, {1000 * shift_s:.0f} ms at most "
                f"{details} To land every accent instead, add --match accents."
            )
        else:
            motion_beats = format_count(len(self.motion_beats), "motion beat")
            text = f"{len(self.matches)} of {motion_beats} landed {details}"
        return f"Wrote {self.output}: {text}" if self.output else text[0].upper() + text[1:]


class BeatScoreEntry(BaseModel):
    """Beat detection scores against the labels, with a tolerance of 70 ms."""

    precision: float
    recall: float
    f_measure: float


class TrainReport(Report):
    """The report of `train beats`."""

    job: Literal["train"] = "train"
    dances: int
    minutes: float
    labels: int
    weights: int
    threshold: float
    training: BeatScoreEntry
    held_out: BeatScoreEntry | None

    def format_summary(self) -> str:
        text = (
            f"Wrote {self.output}: {self.weights:,} weights from {self.minutes:.1f} minutes of "
            f"dance, F {self.training.f_measure:.2f} on it"
        )
        return text + (f" and {self.held_out.f_measure:.2f} held out." if self.held_out else ".")
