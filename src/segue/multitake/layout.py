"""Takes of one piece, divided into sections at the same musical positions.

Audio is never time-stretched, so a section has the duration that it has in its take. Video is cut
at the nearest frame and audio at the exact sample, so that the beat is continuous.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import groupby

from segue.media.video import Video
from segue.timeline.edit import Clip, Edit, build_edit
from segue.timeline.frames import FrameId
from segue.timeline.plan import AudioSegment


@dataclass(frozen=True)
class TakeSwitch:
    """A transition from one take to another at the start of a section. Indices are zero-based."""

    section: int
    from_take: int
    to_take: int


@dataclass(frozen=True)
class SectionLayout:
    """The section boundaries in every take. Takes and sections are zero-based indices."""

    videos: Sequence[Video]
    boundaries: Sequence[Sequence[Fraction | None]]
    """[takes][sections + 1] seconds: each section's start, then the end. None if out of range."""
    splice_leads: Sequence[Fraction]
    """[sections + 1]: how many seconds before each boundary the audio is spliced."""
    transition_radius: int
    """The number of frames on either side of a boundary that a switch may change."""

    @property
    def frame_rate(self) -> Fraction:
        return self.videos[0].frame_rate

    @property
    def sections(self) -> range:
        return range(len(self.splice_leads) - 1)

    @property
    def cut_times(self) -> list[Fraction]:
        """The boundaries between sections in the first take, as `--at` gives them."""
        return [self.get_boundary(0, section) for section in self.sections[1:]]

    @property
    def switches(self) -> list[TakeSwitch]:
        """Every possible switch between two different takes."""
        return [
            TakeSwitch(section, from_take, to_take)
            for section in self.sections[1:]
            for from_take in self.list_takes(section - 1)
            for to_take in self.list_takes(section)
            if from_take != to_take
        ]

    def get_boundary(self, take: int, section: int) -> Fraction:
        """Return the section's start in the take's seconds. The take must contain it."""
        boundary = self.boundaries[take][section]
        assert boundary is not None
        return boundary

    def get_boundary_frame(self, take: int, section: int) -> int:
        """Return the section's first frame index, with the take resampled to `frame_rate`."""
        return round(self.get_boundary(take, section) * self.frame_rate)

    def list_takes(self, section: int) -> list[int]:
        """Return the takes that contain the section, with room for a transition at both ends."""
        return [
            take
            for take, boundaries in enumerate(self.boundaries)
            if None not in boundaries[section : section + 2]
            and self.get_boundary_frame(take, section + 1) - self.get_boundary_frame(take, section)
            > 2 * self.transition_radius
        ]

    def build_combination(self, choice: Sequence[int]) -> tuple[Edit, list[AudioSegment]]:
        """Return the video and audio that play take `choice[i]` in section i."""
        clips, audio = [], []
        time, video_time, section = Fraction(0), Fraction(0), 0
        for take, group in groupby(choice):
            stop = section + len(list(group))
            start, end = self.get_boundary(take, section), self.get_boundary(take, stop)
            # Rounding the cumulative time keeps the video within half a frame of the audio.
            video_end = round((time + end - start) * self.frame_rate) / self.frame_rate
            clips.append(Clip(take, start + video_time - time, start + video_end - time))
            audio_start = start - self.splice_leads[section]
            audio_end = clips[-1].end if stop == len(choice) else end - self.splice_leads[stop]
            audio.append(AudioSegment(self.videos[take], audio_start, audio_end - audio_start))
            time, video_time, section = time + end - start, video_end, stop
        return self.concatenate_clips(clips), audio

    def concatenate_clips(self, clips: Sequence[Clip]) -> Edit:
        """Return an edit of `clips` at a constant frame rate, even if the first take's varies."""
        # `build_edit` resamples only clips of videos after the first, so that one is given twice.
        shifted = [replace(clip, source=clip.source + 1) for clip in clips]
        edit = build_edit([self.videos[0], *self.videos], shifted)
        frames = [FrameId(source - 1, index) for source, index in edit.frames]
        return replace(edit, videos=edit.videos[1:], clips=clips, frames=frames)
