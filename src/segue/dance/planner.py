"""The plan of `sync`: the source time, and frame, that each output frame shows.

plan = plan_sync(dance, load_music(dance, ...), RetimeOptions())
render_video(plan.build_render_plan(), ...)
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.dance.beat_files import read_beats
from segue.dance.frame_mapping import choose_output_frame_rate, compute_frame_positions
from segue.dance.music import Music
from segue.dance.retiming import RetimeOptions, Retiming, retime_accents, retime_dance
from segue.dance.source import DanceSource
from segue.timeline.plan import Plan, SourceSegment


@dataclass(frozen=True)
class SyncPlan:
    """A retimed dance. The rendered video, the timeline and the report all derive from it."""

    dance: DanceSource
    music: Music
    options: RetimeOptions
    retiming: Retiming
    frame_rate: Fraction
    person_count: int
    """The number of dancers tracked: 0 if the accents were given."""
    warnings: list[str]

    @property
    def audible_beats_s(self) -> Array:
        """The music's beats that are within the output, in output seconds."""
        beats_s = self.music.beats_s
        return beats_s[(beats_s >= 0) & (beats_s <= float(self.dance.duration))]

    @cached_property
    def frame_positions(self) -> Array:
        """Each output frame's position among the dance's frames; a fraction is an in-between."""
        source_s = self.dance.start_s + self.retiming.source_s
        return compute_frame_positions(self.dance.times, source_s, self.dance.find_cuts())

    def build_render_plan(self) -> Plan:
        """Return the plan of the output video. The dance must be a video."""
        dance, frame_rate = self.dance, self.frame_rate
        assert dance.video is not None
        positions = (dance.frame_indices.start + self.frame_positions).tolist()
        segment = SourceSegment(0, positions, [i / frame_rate for i in range(len(positions))])
        return Plan([dance.video], [segment], self.music.audio_segments, frame_rate, dance.duration)


def plan_sync(
    dance: DanceSource,
    music: Music,
    options: RetimeOptions,
    *,
    motion_beats: PathLike | None,
    fps: float | None,
) -> SyncPlan:
    """Align the accents in the file `motion_beats`, or else the detected ones, with `music`.

    `fps` overrides the output's frame rate. Raises `SegueError` if the dance has no accents.
    """
    frame_rate = choose_output_frame_rate(dance.frame_rate)
    if fps is not None:
        frame_rate = Fraction(fps).limit_denominator(1001)
    # The quarter frame allows for timestamps that were rounded to the millisecond.
    frame_count = int(dance.end_s * frame_rate + 0.25) + 1
    output_s = np.array([index / frame_rate for index in range(frame_count)], float)
    beats_s, threshold = music.beats_s + options.offset_s, music.evidence_threshold
    if motion_beats is None:
        retiming = retime_dance(dance.analysis, beats_s, output_s, options, threshold)
        person_count, warnings = len(dance.tracks), music.warnings + dance.collect_warnings()
    else:
        accents_s = _read_accents(motion_beats, dance)
        retiming = retime_accents(accents_s, beats_s, output_s, options, end_s=dance.end_s)
        person_count, warnings = 0, music.warnings
    return SyncPlan(dance, music, options, retiming, frame_rate, person_count, warnings)


def _read_accents(path: PathLike, dance: DanceSource) -> Array:
    """Return the file's times that are within the dance, relative to its start."""
    times_s = read_beats(path)
    times_s = times_s[(times_s >= dance.start_s) & (times_s <= dance.times[-1])]
    if not len(times_s):
        raise SegueError(
            f"No time in {path} is within the dance. Give seconds into {dance.path}, from "
            f"{dance.start_s:.1f} to {dance.times[-1]:.1f}."
        )
    return times_s - dance.start_s
