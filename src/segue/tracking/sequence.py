"""Tracking of a short in-memory frame sequence. `video.py` tracks entire videos.

for track in track_frames(frames, masks=True):
    wrists, mask = track.view(["left_wrist", "right_wrist"]), track.render_mask(0, (640, 360))
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from segue.body.track import MIN_OBSERVATION_COUNT, Track
from segue.media.frame import Frame
from segue.tracking.models import TrackingModels
from segue.tracking.observations import Observation, assemble_track
from segue.tracking.pose import MIN_TRACKING_SCORE, Pose, PoseEstimator
from segue.tracking.pose_tracker import PoseTracker
from segue.tracking.shots import ShotDetector


def track_frames(
    frames: Iterable[Frame], *, models: TrackingModels | None = None, masks: bool = False
) -> list[Track]:
    """Return the `BODY` track of each person, from left to right. Thread-safe.

    `frames` are consecutive, in forward or reverse order. Without `models`, the networks are
    loaded for this call only. With `masks`, the tracks support `Track.render_mask`.
    """
    if models is None:
        with TrackingModels() as temporary_models:
            return track_frames(frames, models=temporary_models, masks=masks)
    frames = list(frames)
    times = np.array([float(frame.time) for frame in frames])
    # Track on uniform, increasing timestamps, regardless of the source times.
    interval = Fraction(np.ptp(times) / (len(times) - 1) if len(set(times)) > 1 else 1 / 30)
    frames = [replace(frame, time=index * interval) for index, frame in enumerate(frames)]
    uniform_times = np.array([float(frame.time) for frame in frames])

    estimator = PoseEstimator(models, masks)
    people, cuts = _track_forward(frames, estimator)
    _extend_backward(people, frames, cuts, estimator)
    people = [poses for poses in people if len(poses) >= min(MIN_OBSERVATION_COUNT, len(frames))]
    people.sort(key=lambda poses: np.median([pose.chest[0] for pose in poses.values()]))

    tracks = []
    for person, poses in enumerate(people, 1):
        observations = {
            index: Observation.from_pose(pose, frames[index], ("body",), models)
            for index, pose in poses.items()
        }
        track = assemble_track(observations, uniform_times, ("body",), uniform_times[cuts])
        track = replace(track, times=times, cuts=times[cuts], person=person)
        frame_masks = [poses[i].mask if i in poses else None for i in range(len(frames))]
        tracks.append(replace(track, masks=frame_masks) if masks else track)
    return tracks


def _track_forward(
    frames: list[Frame], estimator: PoseEstimator
) -> tuple[list[dict[int, Pose]], list[int]]:
    """Return each person's poses by frame index, and the indices of the shot changes."""
    tracker, shot_detector = PoseTracker(estimator), ShotDetector()
    people: dict[int, dict[int, Pose]] = defaultdict(dict)
    cuts = []
    for index, frame in enumerate(frames):
        if shot_detector.process_frame(frame):
            tracker.start_shot()
            cuts.append(index)
        poses = tracker.process_frame(frame, full_search=index == len(frames) - 1)
        for identity, pose in poses.items():
            people[identity][index] = pose
    return list(people.values()), cuts


def _extend_backward(
    people: list[dict[int, Pose]], frames: list[Frame], cuts: list[int], estimator: PoseEstimator
) -> None:
    """Add to each of `people` the frames before their first detection, until tracking fails."""
    for poses in people:
        index = min(poses)
        while index > 0 and index not in cuts:
            pose = estimator.estimate_pose(frames[index - 1], poses[index].roi, max_iterations=2)
            index -= 1
            if not pose or pose.heatmap_score < MIN_TRACKING_SCORE:
                break
            if any(pose.is_duplicate_of(other[index]) for other in people if index in other):
                break
            poses[index] = pose
