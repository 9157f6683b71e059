"""The plan: the source of each output frame and audio sample.

Its video is a sequence of `SourceSegment`s and `Bridge`s in playback order. Its audio is a
sequence of consecutive `AudioSegment`s.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, pairwise, starmap

from segue.media.video import Video
from segue.timeline.bridge import Bridge
from segue.timeline.frames import DEFAULT_SYNTHESIZER

GAIN_RAMP_S = 3.0


@dataclass(frozen=True)
class SourceSegment:
    """Consecutive output frames from one video, copied or retimed."""

    source: int
    """An index into the plan's videos."""
    positions: Sequence[float]
    """Each output frame's source frame index. 7.25 is synthesized from frames 7 and 8."""
    times: Sequence[Fraction]
    """Each output frame's start, in output seconds."""
    synthesizer: str = DEFAULT_SYNTHESIZER
    """The `FrameSpec.synthesizer` of the fractional positions."""


type VideoSegment = SourceSegment | Bridge


@dataclass(frozen=True)
class AudioSegment:
    """A span of one file's audio, never time-stretched. Adjacent segments are crossfaded."""

    source: Video | str
    """One of the plan's videos, or the path of another file. One without audio gives silence."""
    start: Fraction
    """Seconds into `source`."""
    duration: Fraction
    gain: float = 1.0
    """The linear gain at the start, which ramps to 1 over `GAIN_RAMP_S`."""
    fade_out_s: float = 0.0
    audio_track: int | None = None
    """The number, from 1, of the only track to play. None plays every track."""


@dataclass(frozen=True)
class Plan:
    """A complete output. All `videos` are conformed to the format of the first."""

    videos: Sequence[Video]
    video_segments: Sequence[VideoSegment]
    audio_segments: Sequence[AudioSegment]
    frame_rate: Fraction
    """The nominal output frame rate."""
    end: Fraction
    """The end of the last frame, in output seconds."""
    replaced_audio_segments: Sequence[AudioSegment] = ()
    """The takes' audio, if `audio_segments` is an external mix. It times subtitles and chapters."""

    @property
    def bridges(self) -> list[Bridge]:
        return [segment for segment in self.video_segments if isinstance(segment, Bridge)]

    @property
    def frame_count(self) -> int:
        return sum(len(segment.times) for segment in self.video_segments)

    def list_bridge_ranges(self) -> list[tuple[Bridge, range]]:
        """Return each bridge with the indices of its output frames."""
        edges = accumulate((len(segment.times) for segment in self.video_segments), initial=0)
        pairs = zip(self.video_segments, starmap(range, pairwise(edges)), strict=True)
        return [(segment, indices) for segment, indices in pairs if isinstance(segment, Bridge)]
