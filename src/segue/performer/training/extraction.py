"""Tracking a performer's takes, encoding their frames as the library, and measuring each frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segue.body.skeleton import BODY, FACE, HANDS, get_body_indices
from segue.body.track import Track
from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.parallel import map_in_order, prefetch_items
from segue.core.progress import listening, report_progress
from segue.imaging.regions import FULL_FRAME_BOX, Box, crop_frame
from segue.media.audio import select_audio_stream
from segue.media.frame import Frame
from segue.media.video import Video, downscale_video, open_video
from segue.media.writer import write_video
from segue.performer.features import compute_mouth_features, compute_thumbnail
from segue.performer.mfcc import compute_stream_mfccs
from segue.performer.motion import WINDOW_FRAMES
from segue.synthesis.body_parts import MIN_KEYPOINT_CONFIDENCE
from segue.synthesis.morph.inputs import WORKING_SIDE_PX
from segue.tracking.video import track_video

LIP_CONTOUR = (61, 81, 13, 311, 291, 402, 14, 178)
EYE_CONTOURS = (33, 159, 133, 145), (362, 386, 263, 374)
# 0 and 17 are the lips' outer edges, and 152 is the chin.
_FACE_LANDMARKS = (*LIP_CONTOUR, 0, 17, *EYE_CONTOURS[0], *EYE_CONTOURS[1], 152)
DETAIL_JOINTS = (*HANDS["left"], *HANDS["right"], *(FACE[index] for index in _FACE_LANDMARKS))
"""The joints that are predicted in addition to the body's, where they are visible."""

_MAX_LIBRARY_SIDE_PX, _CRF, _KEYFRAME_INTERVAL = 1920, 19, 12
_MAX_FRAME_RATE_HZ = 31

Take = tuple[Video, range]
"""A video, and the indices of its frames to learn from."""


class TrackedSegment(NamedTuple):
    """Frames of one shot, sampled at the library's frame rate, that all show the performer."""

    video: Video
    frame_indices: Array
    track: Track
    """Covers only `frame_indices`."""


@dataclass(frozen=True, eq=False)
class PerformerFeatures:
    """The library, and measurements whose first axis is its frames."""

    library: Video
    box: Box
    segment_ids: Array
    mfccs: Array
    keypoints: Array
    """[frames, BODY + DETAIL_JOINTS, 3]: normalized x and y (0-1), and confidence."""
    thumbnails: Array
    mouths: Array


def track_segments(takes: Sequence[Take], person: int | None) -> list[TrackedSegment]:
    """Track `person` (from 1, or None for the main one), and return the usable segments.

    Raises `SegueError` if no take shows them for `WINDOW_FRAMES` consecutive library frames.
    """
    frame_rate_hz = float(_get_library_frame_rate(takes[0][0]))

    def track_take(take: Take) -> list[TrackedSegment]:
        (video, indices), parts = take, ("body", "face", "hands")
        tracks = track_video(
            video, frame_indices=indices, person=person, parts=parts, every_person=False
        )
        return [segment for track in tracks for segment in _split_track(take, track, frame_rate_hz)]

    results: Iterator[list[TrackedSegment]] = map(track_take, takes)
    if len(takes) > 3:
        results = map_in_order(listening(None)(track_take), takes)  # Without per-take progress.
        results = report_progress(results, "Tracking takes", total=len(takes))
    segments = [segment for take_segments in results for segment in take_segments]
    if not segments:
        raise SegueError(
            f"No person is tracked for {WINDOW_FRAMES / frame_rate_hz:.0f} s without a break in "
            f"{takes[0][0].path}{' or the other takes' * (len(takes) > 1)}. Use longer takes of "
            "the performer."
        )
    return segments


def extract_features(segments: Sequence[TrackedSegment], path: Path) -> PerformerFeatures:
    """Encode the frames of `segments` as the library at `path`, measuring each in the same pass."""
    frame_rate = _get_library_frame_rate(segments[0].video)
    video_format = downscale_video(segments[0].video, _MAX_LIBRARY_SIDE_PX).format
    joints = BODY + DETAIL_JOINTS
    keypoints = np.concatenate([_normalize_keypoints(segment, joints) for segment in segments])
    box, thumbnails, mouths = _compute_performer_box(keypoints[:, : len(BODY)]), [], []

    def decode_frames() -> Iterator[tuple[Frame, Array]]:
        for segment in segments:
            video = segment.video.conform_to_format(video_format)
            frames = video.iter_frames(segment.frame_indices.tolist())
            yield from zip(frames, _normalize_keypoints(segment, FACE), strict=True)

    def measure_frames() -> Iterator[Frame]:
        for index, (frame, face) in enumerate(prefetch_items(decode_frames())):
            downscaled = crop_frame(frame, FULL_FRAME_BOX, WORKING_SIDE_PX)
            thumbnails.append(compute_thumbnail(downscaled, box).astype(np.float16))
            face_px = face[:, :2] * downscaled.format.size - 0.5 if face[0, 2] else None
            mouths.append(compute_mouth_features(downscaled, face_px))
            yield replace(frame, time=index / frame_rate)

    frames = report_progress(measure_frames(), "Encoding the library", total=len(keypoints))
    write_video(path, frames, frame_rate=frame_rate, crf=_CRF, keyframe_interval=_KEYFRAME_INTERVAL)
    segment_ids = np.repeat(np.arange(len(segments)), [len(segment.track) for segment in segments])
    mfccs = np.concatenate(list(map_in_order(_compute_segment_mfccs, segments)))
    arrays = segment_ids, mfccs, keypoints, np.array(thumbnails), np.array(mouths)
    return PerformerFeatures(open_video(path), box, *arrays)


def _get_library_frame_rate(video: Video) -> Fraction:
    """Divide the video's frame rate by the smallest integer that brings it within the maximum."""
    return video.frame_rate / -(-video.frame_rate // _MAX_FRAME_RATE_HZ)


def _split_track(take: Take, track: Track, frame_rate_hz: float) -> Iterator[TrackedSegment]:
    """Resample `track`, split it at shot changes and absences, and drop what is under a window."""
    times_s = np.arange(track.times[0], track.times[-1] + 0.4 / frame_rate_hz, 1 / frame_rate_hz)
    resampled = np.rint(np.interp(times_s, track.times, np.arange(len(track)))).astype(int)
    shot_ids = np.searchsorted(track.cuts, track.times[resampled], "right")
    labels = np.where(track.presence[resampled], shot_ids, -1)
    for indices in np.split(resampled, np.flatnonzero(np.diff(labels)) + 1):
        if len(indices) >= WINDOW_FRAMES and track.presence[indices[0]]:
            arrays = track.keypoints[indices], track.confidence[indices], track.times[indices]
            yield TrackedSegment(take[0], take[1].start + indices, Track(*arrays, track.joints))


def _compute_segment_mfccs(segment: TrackedSegment) -> Array:
    return compute_stream_mfccs(select_audio_stream(segment.video), segment.track.times)


def _normalize_keypoints(segment: TrackedSegment, joints: Sequence[str]) -> Array:
    track = segment.track.view(joints)
    positions = (track.keypoints + 0.5) / segment.video.format.size
    return np.dstack([positions, track.confidence]).astype(np.float32)


def _compute_performer_box(poses: Array) -> Box:
    """Return the box around all `poses`, with a margin for hair and for held objects."""
    visible_points = poses[poses[..., 2] > MIN_KEYPOINT_CONFIDENCE][:, :2]
    low, high = np.percentile(visible_points, [0.5, 99.5], axis=0)
    left_ear, right_ear = poses[:, get_body_indices("ear"), :2].swapaxes(0, 1)
    head_width = np.median(np.linalg.norm(left_ear - right_ear, axis=1))
    margin = 0.15 * (high - low) + np.array([0.5, 1.2]) * head_width
    left, top, right, bottom = np.clip([*(low - margin), *(high + margin)], 0, 1).tolist()
    return (left, top, right, bottom) if min(right - left, bottom - top) > 0.1 else FULL_FRAME_BOX
