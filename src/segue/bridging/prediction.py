"""Prediction of a performer's motion during a bridge, from the audio."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from segue.bridging.context import BridgeContext, BridgeWindow
from segue.bridging.poses import is_visible
from segue.core.arrays import Array
from segue.media.audio import AudioStream, select_audio_stream
from segue.performer.features import compute_mouth_features, compute_thumbnail
from segue.performer.mfcc import MARGIN_S, compute_mfccs, read_mono_samples
from segue.performer.model import MotionDatabase, Performer
from segue.performer.motion import CONTEXT_FRAMES, MAX_GAP_FRAMES, WINDOW_FRAMES, interpolate_gap
from segue.performer.retrieval import compute_squared_distances
from segue.timeline.edit import Edit
from segue.tracking.face import estimate_face_landmarks

_MIN_PREDICTED_FRAMES = 3
_MIN_MARGIN_FRAMES = 12
# A retrieved segment is extended by two library frames at each end.
_EXCLUSION_MARGIN_FRAMES = 3
_MAX_DUPLICATE_DISTANCE = 0.005


@dataclass(frozen=True)
class MotionPrediction:
    """N predicted frames, at the performer's frame rate, which need not be the output's."""

    window: BridgeWindow
    person_index: int
    """The performer's index among the context's people."""
    features: Array
    """[N, features]."""
    endpoint_features: Array
    """[2, observed features]: those of the source frames on either side."""
    poses: Array
    """[N, joints, 3]: the performer's normalized poses."""
    positions: Array
    """[T]: the fractional index into the N frames at each time of the window."""
    exclusion_costs: Array
    """For each library frame: 0, or infinity if it must not be shown."""

    @property
    def nearest_indices(self) -> Array:
        """[T - 2]: the nearest predicted frame to each synthesized frame."""
        return np.clip(np.rint(self.positions[1:-1]), 0, len(self.features) - 1).astype(int)


def predict_motion(
    performer: Performer, mix: AudioStream | None, context: BridgeContext, window: BridgeWindow
) -> MotionPrediction | None:
    """Predict the motion in `window`, from `mix`, or else from the edit's audio.

    Returns None if the window is too short, or lacks two endpoints with the performer in view.
    """
    database, times_s = performer.database, window.times_s
    count = round(np.ptp(times_s) * database.frame_rate_hz) - 1
    has_two_endpoints = window.endpoints[0] != window.endpoints[1]
    if count < _MIN_PREDICTED_FRAMES or not has_two_endpoints or not context.poses.has_people:
        return None
    period_s = np.ptp(times_s) / (count + 1)
    stride = max(1, round(period_s * (len(times_s) - 1) / np.ptp(times_s)))
    if not (observation := _encode_sides(database, context, window, stride)):
        return None
    person, side_poses, side_features = observation
    margin = max((WINDOW_FRAMES - count) // 2, _MIN_MARGIN_FRAMES)
    gap = range(margin, margin + count)
    inputs = np.zeros((count + 2 * margin, side_features.shape[1]))
    side_rows = np.r_[margin - CONTEXT_FRAMES : margin, gap.stop : gap.stop + CONTEXT_FRAMES]
    inputs[side_rows] = side_features
    input_times_s = times_s[0] + (np.arange(len(inputs)) - margin + 1) * period_s
    span_s = input_times_s[0] - MARGIN_S, input_times_s[-1] + MARGIN_S
    samples = read_mono_samples(mix, *span_s) if mix else _read_clips(context.edit, *span_s)
    mfccs = compute_mfccs(samples, input_times_s - span_s[0])
    use_context = performer.weights.use_context and count <= MAX_GAP_FRAMES
    (features,) = database.predict_motion(mfccs[None], inputs[None], [gap], use_context=use_context)
    endpoints = inputs[[gap.start - 1, gap.stop]]
    features = database.apply_weights(features, endpoints, performer.weights)
    poses = interpolate_gap(side_poses[CONTEXT_FRAMES - 1 : CONTEXT_FRAMES + 1], count)
    poses[:, database.body_joint_indices, :2] = database.decode_joints(features)
    positions = (times_s - times_s[0]) / period_s - 1
    costs = _compute_exclusion_costs(database, context, window, endpoints, count)
    return MotionPrediction(window, person, features, endpoints, poses, positions, costs)


def _read_clips(edit: Edit, start_s: float, end_s: float) -> Array:
    clip_starts_s = [float(edit.times[start]) for start in edit.clip_starts]
    # The audio before and after the edit was trimmed off, so it is read as silence.
    boundaries_s = np.clip([-np.inf, *clip_starts_s, np.inf], start_s, end_s).tolist()
    parts = []
    for index, (from_s, to_s) in enumerate(pairwise(boundaries_s), -1):
        if from_s == to_s:
            continue
        stream, offset_s = None, 0.0
        if 0 <= index < len(edit.clips):
            clip = edit.clips[index]
            stream = select_audio_stream(edit.videos[clip.source])
            offset_s = float(clip.start + clip.audio_offset) - clip_starts_s[index]
        parts.append(read_mono_samples(stream, from_s + offset_s, to_s + offset_s))
    return np.concatenate(parts)


def _encode_sides(
    database: MotionDatabase, context: BridgeContext, window: BridgeWindow, stride: int
) -> tuple[int, Array, Array] | None:
    """Return the performer's index, poses and features in `CONTEXT_FRAMES` frames on each side.

    The performer is the person nearest the database's mean pose who is visible in all of them.
    """
    pool, offsets, ids = context.pool, stride * np.arange(CONTEXT_FRAMES), []
    for endpoint, side_offsets in zip(window.endpoints, (-offsets[::-1], offsets), strict=True):
        shot = pool.get_shot_range(endpoint)
        ids += [pool.frame_ids[i] for i in np.clip(endpoint + side_offsets, shot.start, shot[-1])]
    (poses_px,) = context.poses.get_poses(ids)
    normalized_poses = context.poses.normalized
    poses = np.array([normalized_poses[id] for id in ids])
    is_present = is_visible(poses).any(axis=2).all(axis=0)
    if not is_present.any():
        return None
    errors = np.abs(poses[..., database.body_joint_indices, :2] - database.mean_pose)
    person = int(np.argmin(np.where(is_present, errors.mean(axis=(0, 2, 3)), np.inf)))
    has_mouth = database.projections["mouth"].basis.size > 0
    thumbnails, mouths, models = [], [], context.poses.models
    for id, keypoints in zip(ids, poses_px[:, person, :, :2], strict=True):
        frame = context.frames[id]
        face = estimate_face_landmarks(frame, keypoints, models) if has_mouth else None
        thumbnails.append(compute_thumbnail(frame, database.box))
        mouths.append(compute_mouth_features(frame, face))
    features = database.encode_frames(poses[:, person], np.array(thumbnails), np.array(mouths))
    return person, poses[:, person], features


def _compute_exclusion_costs(
    database: MotionDatabase, context: BridgeContext, window: BridgeWindow, ends: Array, count: int
) -> Array:
    """Return [library frames]: infinity for copies of the frames that must not be shown, else 0.

    If the performer was learned from the video being edited, the library holds the `count` frames
    between the endpoints, which match the audio best of all, and those that the video excludes.
    Duplicates of the endpoints' features, `ends`, locate them.
    """
    columns, margin = database.groups.appearance, _EXCLUSION_MARGIN_FRAMES
    distances = compute_squared_distances(ends[:, columns], database.features[:, columns])
    costs = np.zeros(len(database.features), np.float32)
    # Matching both endpoints at once is reliable even where a single frame has near duplicates.
    pair_distances = distances[0, : -count - 1] + distances[1, count + 1 :]
    if pair_distances.min(initial=np.inf) < 2 * _MAX_DUPLICATE_DISTANCE:
        start = int(pair_distances.argmin()) + 1
        costs[max(start - margin, 0) : start + count + margin] = np.inf
    margin_s = margin / database.frame_rate_hz
    for endpoint, row in zip(window.endpoints, distances, strict=True):
        source, frame_index = context.pool.frame_ids[endpoint]
        video, anchor = context.edit.videos[source], int(row.argmin())
        if row[anchor] < _MAX_DUPLICATE_DISTANCE:
            indices = np.flatnonzero(database.segment_ids == database.segment_ids[anchor])
            times_s = video.frame_times[frame_index] + (indices - anchor) / database.frame_rate_hz
            for excluded in video.excluded_ranges:
                start_s = float(video.get_frame_time(excluded.start)) - margin_s
                end_s = float(video.get_frame_time(excluded.stop)) + margin_s
                costs[indices[slice(*np.searchsorted(times_s, [start_s, end_s]))]] = np.inf
    return costs
