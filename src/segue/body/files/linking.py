"""Linking of other estimators' per-frame poses into tracks. Invalid data raises `ValueError`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from segue.body.skeleton import BODY, BODY_25, COCO_17, HALPE_26, OPENPOSE_18
from segue.body.track import MIN_OBSERVATION_COUNT, NUMBERING_WINDOW_S, Track
from segue.core.arrays import Array
from segue.core.limits import MAX_TRACKED_FRAMES

# By joint count. Of COCO-WholeBody (133) and Halpe (136), only the leading body joints are read.
_SKELETONS = {len(joints): joints for joints in (COCO_17, OPENPOSE_18, BODY_25, HALPE_26, BODY)}
_SKELETONS |= {133: COCO_17, 136: HALPE_26}
_MAX_EMPTY_FRACTION = 0.98
# The gating radius is in person sizes, and grows with the time since the last record.
_GATE_RADIUS = 0.4
_GATE_GROWTH_PER_S = 1.0
_TRACK_TIMEOUT_S = 5.0
_MAX_PERSON_COUNT = 50


@dataclass(frozen=True)
class PoseRecord:
    """One person in one frame. `values` is [J, 3]: x, y and confidence."""

    frame_index: int
    values: Array
    identity: object | None

    @property
    def valid_points(self) -> Array:
        """[N, 2]: the joints with a positive confidence."""
        return self.values[self.values[:, 2] > 0, :2]


@dataclass(frozen=True)
class PoseTable:
    """The content of a keypoint file. `times` and `joints` are None if it does not store them."""

    records: list[PoseRecord]
    frame_count: int
    times: Array | None = None
    joints: tuple[str, ...] | None = None
    cuts: Array = field(default_factory=lambda: np.zeros(0))
    has_person_numbers: bool = False
    """Whether the identities are Segue's person numbers, which are preserved."""


def infer_skeleton(joint_count: int) -> tuple[str, ...]:
    """Return the names of the body joints of the skeleton with `joint_count` joints."""
    if joint_count not in _SKELETONS:
        supported = ", ".join(map(str, _SKELETONS))
        raise ValueError(f"it has {joint_count} joints per person. Use a skeleton of {supported}")
    return _SKELETONS[joint_count]


def parse_triples(numbers: Sequence[float | None], frame_index: int) -> Array:
    """Reshape x, y, confidence, x, y, ... into [J, 3]. A joint with an invalid value is zeroed."""
    if len(numbers) % 3:
        raise ValueError(f"frame {frame_index} has {len(numbers)} values, not x, y, score triples")
    values = np.array(numbers, float).reshape(-1, 3)
    values[~(np.abs(values) < 1e9).all(axis=1) | (values[:, 2] < 0)] = 0
    return values


def resolve_frame_times(frame_count: int, times: Array | None, fps: float | None) -> Array:
    """Return the validated `times` [frame_count] in seconds, or if None, compute them at `fps`."""
    if frame_count > MAX_TRACKED_FRAMES:
        raise ValueError(f"it has {frame_count:,} frames, and the limit is {MAX_TRACKED_FRAMES:,}")
    if times is None:
        if fps is None:
            raise ValueError("it has no timestamps. Give its frame rate with --fps")
        return np.arange(frame_count) / fps
    if times.shape != (frame_count,) or not np.isfinite(times).all() or (np.diff(times) <= 0).any():
        raise ValueError(f"its times must be {frame_count} strictly increasing values")
    return times


def link_tracks(table: PoseTable, fps: float | None) -> list[Track]:
    """Group records into tracks: by identity if unique within every frame, else by proximity."""
    records = [record for record in table.records if record.values[:, 2].any()]
    if not records:
        return []
    records.sort(key=lambda record: record.frame_index)
    joint_counts = sorted({len(record.values) for record in records})
    if len(joint_counts) > 1:
        raise ValueError(f"it mixes skeletons of {joint_counts[0]} and {joint_counts[-1]} joints")
    joints = table.joints or infer_skeleton(joint_counts[0])
    if table.times is None and table.frame_count * (1 - _MAX_EMPTY_FRACTION) > len(records) + 100:
        raise ValueError("its images are not numbered like video frames: 0, 1, 2, ...")
    times = resolve_frame_times(table.frame_count, table.times, fps)
    groups = _group_by_identity(records) or _group_by_proximity(records, times)
    groups = sorted(groups, key=len, reverse=True)[:_MAX_PERSON_COUNT]
    groups = [group for group in groups if len(group) >= min(MIN_OBSERVATION_COUNT, len(groups[0]))]
    # Number people by arrival, and those in the initial window from the left.
    window_end_s = times[records[0].frame_index] + NUMBERING_WINDOW_S
    groups.sort(key=lambda group: _compute_initial_x(group, times))
    groups.sort(key=lambda group: max(times[group[0].frame_index], window_end_s))

    tracks = []
    for number, group in enumerate(groups, 1):
        values = np.zeros((len(times), len(joints), 3), np.float32)
        for record in group:
            values[record.frame_index] = record.values[: len(joints)]
        identity = group[0].identity
        person = identity if table.has_person_numbers and isinstance(identity, int) else number
        track = Track(values[..., :2], values[..., 2].clip(0, 1), times, joints, person, table.cuts)
        tracks.append(track.fill_missing_joints())
    return sorted(tracks, key=lambda track: track.person)


def _group_by_identity(records: list[PoseRecord]) -> list[list[PoseRecord]] | None:
    """Return None if an identity is missing, or repeats within a frame."""
    groups: dict[object, dict[int, PoseRecord]] = defaultdict(dict)
    for record in records:
        if record.identity is None or record.frame_index in groups[record.identity]:
            return None
        groups[record.identity][record.frame_index] = record
    return [list(group.values()) for group in groups.values()]


def _group_by_proximity(records: list[PoseRecord], times: Array) -> list[list[PoseRecord]]:
    by_frame: dict[int, list[PoseRecord]] = defaultdict(list)
    for record in records:
        by_frame[record.frame_index].append(record)
    if len(by_frame) == len(records):
        return [records]
    groups: list[list[PoseRecord]] = []
    for frame_index, frame_records in by_frame.items():
        gaps_s = [times[frame_index] - times[group[-1].frame_index] for group in groups]
        candidates = sorted(
            (_compute_cost(groups[group_index][-1], record, gap_s), group_index, record_index)
            for group_index, gap_s in enumerate(gaps_s)
            if gap_s <= _TRACK_TIMEOUT_S
            for record_index, record in enumerate(frame_records)
        )
        unmatched = dict(enumerate(frame_records))
        for cost, group_index, record_index in candidates:
            group = groups[group_index]
            is_in_gate = cost <= _GATE_RADIUS + _GATE_GROWTH_PER_S * gaps_s[group_index]
            if is_in_gate and record_index in unmatched and group[-1].frame_index < frame_index:
                group.append(unmatched.pop(record_index))
        groups += [[record] for record in unmatched.values()]
    return groups


def _compute_cost(first: PoseRecord, second: PoseRecord, gap_s: float) -> float:
    """Return the mean distance of common joints in person sizes, plus a penalty for `gap_s`."""
    common = (first.values[:, 2] > 0) & (second.values[:, 2] > 0)
    if not common.any():
        return np.inf
    size = max(np.ptp(record.valid_points, axis=0).max() for record in (first, second))
    distances = np.linalg.norm(first.values[common, :2] - second.values[common, :2], axis=1)
    return float(distances.mean() / (size + 1e-9)) + gap_s / _TRACK_TIMEOUT_S * _GATE_RADIUS


def _compute_initial_x(group: list[PoseRecord], times: Array) -> float:
    """Return the person's median x coordinate over their first `NUMBERING_WINDOW_S`."""
    end_s = times[group[0].frame_index] + NUMBERING_WINDOW_S
    initial = [record for record in group if times[record.frame_index] <= end_s]
    return float(np.median([record.valid_points[:, 0].mean() for record in initial]))
