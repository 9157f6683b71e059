"""Tracking of a video or a long range of its frames. Results are cached by file content.

tracks = track_video(video)
(main_track,) = track_video(video, every_person=False)
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from segue.body.track import MIN_OBSERVATION_COUNT, Track
from segue.core.arrays import Array
from segue.core.cache import load_or_compute
from segue.core.errors import SegueError
from segue.core.limits import MAX_TRACKED_FRAMES, check_limit
from segue.core.progress import report_progress
from segue.media.video import Video
from segue.tracking.models import TrackingModels
from segue.tracking.numbering import Selection
from segue.tracking.observations import Observation, assemble_track, get_joint_names, parse_parts
from segue.tracking.streaming import StreamTracker

MAX_TRACKING_RATE_HZ = 75
"""Video with a higher frame rate is subsampled for tracking, and the keypoints interpolated."""

_CACHE_VERSION = "tracks-v5"


@dataclass(frozen=True)
class TrackingResult:
    """The requested tracks, sorted by person number, and the by-products of tracking."""

    tracks: list[Track]
    person_count: int
    """The number of people found, including those without a track."""
    main_person_numbers: Array
    """[T]: the number of the main performer of each frame's shot, or 0."""
    cut_scores: Array | None
    """[T]: see `ShotDetector.compute_cut_scores`. None if the frames were subsampled."""

    def select_person(self, person: int | None) -> list[Track]:
        """Return the track of `person` (None: the main performer), or an empty list."""
        if person is None and self.tracks:
            return [self._merge_main_tracks()]
        return [track for track in self.tracks if track.person == person]

    def _merge_main_tracks(self) -> Track:
        """Concatenate the tracks of each shot's main performer."""
        first, numbers = self.tracks[0], self.main_person_numbers
        keypoints, confidence = np.zeros_like(first.keypoints), np.zeros_like(first.confidence)
        for track in self.tracks:
            is_main = numbers == track.person
            keypoints[is_main] = track.keypoints[is_main]
            confidence[is_main] = track.confidence[is_main]
        person = int(numbers[numbers > 0][0])
        merged = replace(first, keypoints=keypoints, confidence=confidence, person=person)
        return merged.fill_missing_joints()


def track_video(
    video: Video,
    *,
    frame_indices: range | None = None,
    person: int | None = None,
    parts: Iterable[str] = ("body",),
    every_person: bool = True,
) -> list[Track]:
    """Track `person` if given, else everyone if `every_person`, else the main performer.

    Each track covers all of `frame_indices`. The list is empty if the video has no people.
    """
    every_person = every_person and person is None
    result = analyze_video(
        video, frame_indices=frame_indices, person=person, parts=parts, every_person=every_person
    )
    return result.tracks if every_person else result.select_person(person)


def analyze_video(
    video: Video,
    *,
    frame_indices: range | None = None,
    person: int | None = None,
    parts: Iterable[str] = ("body",),
    every_person: bool = True,
) -> TrackingResult:
    """Track everyone if `every_person`, else `person` if given, else each shot's main performer.

    Raises `SegueError` if `person` (from 1) is not found, or above `MAX_TRACKED_FRAMES` frames.
    """
    frames = range(len(video)) if frame_indices is None else frame_indices
    parts = parse_parts(parts)
    description = f"The number of frames to track in {video.path}"
    check_limit(len(frames), MAX_TRACKED_FRAMES, description, "Export it in parts.")
    selection: Selection = "all" if every_person else person
    key = f"{_CACHE_VERSION} {frames} {video.format} {parts} {selection}"
    arrays = load_or_compute(video.path, key, lambda: _run_tracker(video, frames, parts, selection))
    person_count = int(arrays["person_count"])
    if person is not None and person > person_count:
        problem = f"There is no person {person} in {video.path}: Segue found {person_count}."
        advice = "See their numbers with segue track --overlay" if person_count else "Omit --person"
        raise SegueError(f"{problem} {advice}.")
    times, joints, cuts = video.frame_times[frames], get_joint_names(parts), arrays["cuts"]
    tracks = [
        Track(arrays[f"keypoints_{n}"], arrays[f"confidence_{n}"], times, joints, n, cuts)
        for n in range(1, person_count + 1)
        if f"keypoints_{n}" in arrays
    ]
    return TrackingResult(tracks, person_count, arrays["main_numbers"], arrays.get("cut_scores"))


def _run_tracker(
    video: Video, frame_indices: range, parts: tuple[str, ...], selection: Selection
) -> dict[str, Array]:
    tracked_indices = _subsample_frames(video, frame_indices)
    times, output_times = video.frame_times[tracked_indices], video.frame_times[frame_indices]
    observations: dict[int, dict[int, Observation]] = defaultdict(dict)
    with TrackingModels() as models:
        tracker = StreamTracker(models, parts, selection)
        results = tracker.track_frames(video.iter_frames(tracked_indices))
        for index, result in enumerate(report_progress(results, "Tracking", total=len(times))):
            for identity, observation in result.items():
                observations[identity][index] = observation
    numbering, cuts = tracker.numbering, times[tracker.shot_detector.is_shot_change]
    numbering.close_window(1 if np.ptp(times) < 0.5 else MIN_OBSERVATION_COUNT)

    main_identities = (numbering.main_identities.get(i, 0) for i in range(len(cuts) + 1))
    main_numbers = np.array([numbering.numbers.get(identity, 0) for identity in main_identities])
    arrays = {
        "person_count": np.array(len(numbering.numbers)),
        "cuts": cuts,
        "main_numbers": main_numbers[np.searchsorted(cuts, output_times, "right")],
    }
    if len(times) == len(output_times):
        arrays["cut_scores"] = tracker.shot_detector.compute_cut_scores()
    for identity, number in numbering.numbers.items():
        if selection in ("all", number) or (selection is None and number in main_numbers):
            track = assemble_track(observations.pop(identity, {}), times, parts, cuts)
            keypoints, confidence = _resample_track(track, output_times)
            arrays |= {f"keypoints_{number}": keypoints, f"confidence_{number}": confidence}
    return arrays


def _subsample_frames(video: Video, frame_indices: range) -> list[int]:
    """Return the subset of `frame_indices` within `MAX_TRACKING_RATE_HZ`, including both ends."""
    selected, times = [frame_indices[0]], video.frame_times
    for index in frame_indices[1:]:
        interval_s = times[index] - times[selected[-1]]
        if interval_s >= 1 / MAX_TRACKING_RATE_HZ or index == frame_indices[-1]:
            selected.append(index)
    return selected


def _resample_track(track: Track, times: Array) -> tuple[Array, Array]:
    """Return keypoints and confidence at `times`, a superset of `track.times`."""
    if len(times) == len(track):
        return track.keypoints, track.confidence
    positions = np.interp(times, track.times, np.arange(len(track)))
    before, after = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    # Do not interpolate across a shot change.
    after = np.where(np.isin(track.times[after], track.cuts), before, after)
    weight = (positions - before).astype(np.float32)[:, None, None]
    keypoints = track.keypoints[before] * (1 - weight) + track.keypoints[after] * weight
    return keypoints, np.minimum(track.confidence[before], track.confidence[after])
