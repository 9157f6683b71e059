"""The decoded frames and poses around one edit point, from which its bridge is planned."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from segue.bridging.descriptors import find_motion_box
from segue.bridging.edit_points import MAX_FRAME_PERIODS, EditPoint, choose_bridge_lengths
from segue.bridging.frame_pool import FrameMap, FramePool, label_shots, load_frames
from segue.bridging.poses import SIMILARITY_FRAMES, PoseCache, compute_pose_similarity
from segue.bridging.scene_change import drop_changed_frames
from segue.core.arrays import Array
from segue.core.times import complement_ranges
from segue.timeline.edit import Edit
from segue.timeline.frames import FrameId
from segue.tracking.models import TrackingModels

CUT_SEARCH_RADIUS_S, GAP_SEARCH_RADIUS_S = 2, 4
MAX_SEARCH_RADIUS_FRAMES = 150

_ADJACENT_FRAME_COUNT = 12


@dataclass(frozen=True)
class BridgeWindow:
    """The output frames that a bridge of one length replaces, and its two source endpoints."""

    output_range: range
    endpoints: tuple[int, int]
    """The pool indices of the frames just before and after `output_range`."""
    times_s: Array
    """[T]: the output times of the first endpoint, the replaced frames and the second endpoint."""


class BridgeContext:
    """The frames near both sides of an edit point, except those that their video excludes."""

    def __init__(
        self,
        edit: Edit,
        point: EditPoint,
        length: int | None,
        models: TrackingModels,
        max_radius: int = MAX_SEARCH_RADIUS_FRAMES,
        cached: FrameMap | None = None,
    ) -> None:
        """Decode and track the frames for a bridge of `length` frames (None: by pose similarity).

        At most `max_radius` frames are read beyond each side, and none that is in `cached`.
        """
        self.edit, self.gap = edit, point.gap
        fixed_lengths = [length or 0] if length or self.gap else None
        longest = max(fixed_lengths or choose_bridge_lengths(0, edit.frame_rate))
        max_range = point.get_window_range(longest)
        before = edit.frames[max(0, max_range.start - 1) : self.gap.start]
        after = edit.frames[self.gap.stop : max_range.stop + 1]
        ranges = [
            (ids[0].source, indices)
            for ids in filter(None, (before, after))
            for indices in self._get_search_ranges(ids[0], ids[-1], max_radius)
        ]
        decoded = load_frames(edit.videos, ranges, cached or {})
        sides = [
            _list_adjacent_frames(decoded, ids[0], direction)
            for ids, direction in ((before[-1:], -1), (after, 1))
            if ids
        ]
        self.frames = drop_changed_frames(decoded, *sides)
        """Whole frames, at working size."""
        box = find_motion_box([self.frames[id] for ids in sides for id in ids if id in self.frames])
        self.pool = FramePool.from_frames(self.frames, box, label_shots(self.frames))
        self.edges = self._get_endpoints(self.gap)
        """The pool indices of the last outgoing frame and the first incoming frame."""
        self.outgoing_ids, self.incoming_ids = self._list_sides()
        played = (*self.outgoing_ids, *self.incoming_ids) if self.gap else (*before, *after)
        self.hard_cut_indices = np.array([self.pool.indices[i] for i in played if i in self.frames])
        """The pool indices of the frames that a hard cut plays around the edit point."""
        self.poses = PoseCache(self.frames, self.pool, models)
        self.side_poses = self.poses.get_poses(self.outgoing_ids, self.incoming_ids)
        """For each side, [frames, people, joints, 3] in pixels."""
        self.similarity = self._compute_similarity()
        point = self._limit_to_shots(max_range)
        lengths = fixed_lengths or choose_bridge_lengths(self.similarity, edit.frame_rate)
        window_ranges = dict.fromkeys(filter(None, map(point.get_window_range, lengths)))
        self.windows = list(map(self._build_window, window_ranges))
        """One for each length to try, shortest first. Empty if no frame can be replaced."""

    def list_hard_cut_frames(self, output_range: range) -> list[FrameId]:
        """Return the frames that `output_range` plays unbridged; in a gap, the nearer endpoint."""
        gap, edges = self.gap, (self.outgoing_ids[-1], self.incoming_ids[0])
        return [
            edges[2 * index >= gap.start + gap.stop] if index in gap else self.edit.frames[index]
            for index in output_range
        ]

    def _get_search_ranges(self, first: FrameId, last: FrameId, max_radius: int) -> list[range]:
        video = self.edit.videos[first.source]
        radius_s = GAP_SEARCH_RADIUS_S if self.gap else CUT_SEARCH_RADIUS_S
        radius = min(round(radius_s * video.frame_rate), max_radius)
        stop = min(len(video), last.frame_index + 1 + radius)
        indices = range(max(0, first.frame_index - radius), stop)
        return complement_ranges(video.excluded_ranges, indices)

    def _build_window(self, output_range: range) -> BridgeWindow:
        times, period, first = self.edit.times, 1 / self.edit.frame_rate, output_range.start
        # After a held frame, the bridge starts near the end of the hold.
        earliest = times[first] - MAX_FRAME_PERIODS * period
        start = max(times[first - 1], earliest) if first else -period
        times_s = np.array([start, *times[first : output_range.stop + 1]], float)
        return BridgeWindow(output_range, self._get_endpoints(output_range), times_s)

    def _get_endpoints(self, output_range: range) -> tuple[int, int]:
        """Return the pool indices next to `output_range`. At the edit's ends, they are equal."""
        ids = self.edit.frames
        indices = [i for i in (output_range.start - 1, output_range.stop) if 0 <= i < len(ids)]
        return self.pool.indices[ids[indices[0]]], self.pool.indices[ids[indices[-1]]]

    def _list_sides(self) -> tuple[list[FrameId], list[FrameId]]:
        """Return the frames just before the edit point and just after it, within their shots."""
        pool, (outgoing, incoming) = self.pool, self.edges
        start = max(outgoing + 1 - SIMILARITY_FRAMES, pool.get_shot_range(outgoing).start)
        stop = min(incoming + SIMILARITY_FRAMES, pool.get_shot_range(incoming).stop)
        return pool.frame_ids[start : outgoing + 1], pool.frame_ids[incoming:stop]

    def _compute_similarity(self) -> float:
        """Return the sides' pose similarity, 0-1, or with no people their image similarity."""
        if self.poses.has_people:
            return compute_pose_similarity(*self.side_poses)
        return float(np.exp(-self.pool.compute_distances(*self.edges)))

    def _limit_to_shots(self, max_range: range) -> EditPoint:
        """Return the edit point with the part of `max_range` that crosses no shot change."""
        ids, indices = self.edit.frames, self.pool.indices
        outgoing_shot, incoming_shot = map(self.pool.get_shot_range, self.edges)
        start, stop = self.gap.start, self.gap.stop
        while start > max_range.start and indices.get(ids[start - 2]) in outgoing_shot:
            start -= 1
        while stop < max_range.stop and indices.get(ids[stop + 1]) in incoming_shot:
            stop += 1
        return EditPoint(self.gap, range(start, stop))


def _list_adjacent_frames(frames: FrameMap, edge: FrameId, direction: int) -> list[FrameId]:
    """Return `edge` and the frames before it (`direction` -1) or after it (1), in time order."""
    indices = (edge.frame_index + direction * offset for offset in range(_ADJACENT_FRAME_COUNT))
    return sorted(takewhile(frames.__contains__, (FrameId(edge.source, i) for i in indices)))
