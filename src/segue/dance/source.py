"""The input of `beats` and `sync`: a span of a video or of a keypoint file."""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import numpy as np

from segue.body.files import is_keypoint_file, read_keypoints
from segue.body.track import Track
from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike, check_input
from segue.core.limits import MAX_DANCE_S, check_limit
from segue.core.progress import report_progress
from segue.core.times import Span, SpanLike, format_time, parse_span
from segue.dance.analysis import DanceAnalysis
from segue.dance.detector import BeatDetector
from segue.media.video import open_video
from segue.tracking.shots import compute_cut_scores
from segue.tracking.video import analyze_video

_MIN_DURATION_S = 1.0
# The network reads 30 poses per second, so tracking at a much higher rate would only cost time.
_MIN_TRACKING_RATE_HZ = 24
_MIN_BEAT_COUNT = 2
_ABSENCE_WARNING_FRACTION = 0.2
# Lower than the shot detector's default: a false positive only replaces an in-between by a source
# frame, while a missed cut blends two shots.
_MIN_CUT_SCORE = 1.1


class DanceSource:
    """Construction is fast: people are tracked on the first use of `tracks` or `analysis`.

    Raises `SegueError` if the span is out of range, under a second long, or over `MAX_DANCE_S`.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        span: SpanLike | None,
        person: int | None,
        model: PathLike | None,
        fps: float | None,
    ) -> None:
        self.path, self._person = Path(path), person
        self._detector = BeatDetector(None if model is None else check_input(model))
        self._cut_scores: Array | None = None
        self.video = None if is_keypoint_file(path) else open_video(path)
        if self.video is None:
            self._stored_tracks = self._select_person(read_keypoints(path, fps=fps))
        all_times = self._stored_tracks[0].times if self.video is None else self.video.frame_times
        self.frame_indices = self._get_frame_range(span, all_times)
        if self.video is not None:
            self.video = self.video.exclude_other_frames([self.frame_indices])
        self.times: Array = all_times[self.frame_indices]
        self.start_s = float(self.times[0])
        self.end_s = float(self.times[-1]) - self.start_s
        """The last frame's time, relative to the first."""
        if self.end_s < _MIN_DURATION_S:
            subject = f"The span {parse_span(span)}" if span else str(self.path)
            raise SegueError(f"{subject} is too short to have a rhythm. Give more than a second.")
        description = f"The length of the dance in {self.path} in seconds"
        check_limit(self.end_s, MAX_DANCE_S, description, "Choose part of it with --span.")

    @property
    def frame_rate(self) -> Fraction:
        if self.video is not None:
            return self.video.frame_rate
        return Fraction(1 / np.median(np.diff(self.times))).limit_denominator(1001)

    @property
    def span(self) -> Span:
        """From the start of the first frame to the end of the last, in source seconds."""
        if self.video is not None:
            indices = self.frame_indices.start, self.frame_indices.stop
            return Span(*map(self.video.get_frame_time, indices))
        return Span(Fraction(self.start_s), Fraction(self.times[-1]) + 1 / self.frame_rate)

    @property
    def duration(self) -> Fraction:
        return self.span.end - self.span.start

    @cached_property
    def tracks(self) -> list[Track]:
        """The selected person's track, or everyone's."""
        indices, person = self.frame_indices, self._person
        if self.video is None:
            return [_slice_track(track, indices) for track in self._stored_tracks]
        stride = max(1, self.frame_rate // _MIN_TRACKING_RATE_HZ)
        result = analyze_video(
            self.video, frame_indices=indices[::stride], person=person, every_person=person is None
        )
        self._cut_scores = result.cut_scores if stride == 1 else None
        return result.tracks if person is None else result.select_person(person)

    @cached_property
    def analysis(self) -> DanceAnalysis:
        """Raises `SegueError` if no person is found, or none moves enough."""
        analysis = DanceAnalysis(self.tracks, self._detector, end_s=self.end_s)
        if not analysis.motions:
            raise SegueError(
                f"No dancer was found in {self.path}. Give a video that shows at least someone's "
                "head and shoulders, or list the accents yourself for sync --motion-beats."
            )
        if len(analysis.beats_s) < _MIN_BEAT_COUNT:
            raise SegueError(
                f"No person in {self.path} moves enough to have a beat. Give a dance video, or "
                "list the accents yourself for sync --motion-beats."
            )
        return analysis

    def find_cuts(self) -> Array:
        """Return the times of the video's frames that follow a shot change or a jump cut.

        The video is decoded only if tracking has not already scored every frame.
        """
        if self._cut_scores is None:
            assert self.video is not None
            frames = self.video.iter_frames(self.frame_indices)
            progress = report_progress(frames, "Detecting cuts", total=len(self.frame_indices))
            self._cut_scores = compute_cut_scores(progress)
        return self.times[self._cut_scores > _MIN_CUT_SCORE]

    def collect_warnings(self) -> list[str]:
        """Return warnings about corrupt frames and frames without a dancer."""
        warnings = self.video.get_corruption_warnings() if self.video else []
        absence = 1 - np.any([track.presence for track in self.tracks], axis=0).mean()
        if absence >= _ABSENCE_WARNING_FRACTION:
            warnings += [
                f"No dancer is visible in {absence:.0%} of the frames. --span can leave them out."
            ]
        return warnings

    def _get_frame_range(self, span: SpanLike | None, times: Array) -> range:
        if span is None:
            return range(len(times))
        parsed = parse_span(span)
        if self.video is not None:
            return self.video.get_frame_range(parsed)
        indices = range(*np.searchsorted(times + 1e-9, [float(parsed.start), float(parsed.end)]))
        if not indices or parsed.end > times[-1] + 0.5:
            raise SegueError(
                f"The span {parsed} is out of range: {self.path} ends at "
                f"{format_time(times[-1])} s. Give times within it."
            )
        return indices

    def _select_person(self, tracks: list[Track]) -> list[Track]:
        if not tracks:
            raise SegueError(f"No dancer is in {self.path}. Give keypoints of someone who dances.")
        if selected := [track for track in tracks if self._person in (None, track.person)]:
            return selected
        raise SegueError(f"There is no person {self._person} in {self.path}. Leave out --person.")


def _slice_track(track: Track, indices: range) -> Track:
    keypoints, confidence = track.keypoints[indices], track.confidence[indices]
    return replace(track, keypoints=keypoints, confidence=confidence, times=track.times[indices])
