"""The source frames that one bridge may use, downscaled, with their pairwise distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from segue.bridging.descriptors import compare_descriptors, compute_descriptor
from segue.core.arrays import Array
from segue.core.parallel import map_in_order
from segue.core.times import merge_ranges
from segue.imaging.regions import FULL_FRAME_BOX, Box, crop_frame
from segue.media.frame import Frame
from segue.media.video import Video
from segue.synthesis.morph.inputs import WORKING_SIDE_PX
from segue.timeline.frames import FrameId
from segue.tracking.shots import detect_cuts

CROP_SIDE_PX = 192
"""The long side of the crops on which descriptors are computed and candidates are scored."""

FrameMap = dict[FrameId, Frame]


@dataclass(frozen=True)
class FramePool:
    """One region of N source frames. Consecutive frames of a video have consecutive indices."""

    box: Box
    frames: FrameMap
    """Cropped to `box`."""
    frame_ids: list[FrameId]
    indices: dict[FrameId, int]
    """The inverse of `frame_ids`."""
    times_s: Array
    descriptors: Array
    gram_matrix: Array
    """[N, N]: inner products of the mean-centered descriptors."""
    frame_deltas: Array
    """[N - 1]: the squared distance from each descriptor to the next."""
    shot_ids: Array
    """[N]: equal for consecutive frames with no cut between them."""

    @classmethod
    def from_frames(cls, frames: FrameMap, box: Box, shot_ids: Array) -> FramePool:
        """Crop the whole `frames` to `box`, and compute their descriptors."""
        crops = {id: crop_frame(frame, box, CROP_SIDE_PX) for id, frame in frames.items()}
        descriptors = np.array([compute_descriptor(crop) for crop in crops.values()])
        centered = (descriptors - descriptors.mean(axis=0)).reshape(len(descriptors), -1)
        deltas = compare_descriptors(descriptors[1:], descriptors[:-1])
        indices = {id: index for index, id in enumerate(frames)}
        times_s = np.array([float(frame.time) for frame in frames.values()])
        gram = centered @ centered.T
        return cls(box, crops, [*frames], indices, times_s, descriptors, gram, deltas, shot_ids)

    def compute_distances(self, first: Array | int, second: Array | int) -> Array:
        """Return the squared descriptor distances between pool indices, which are broadcast."""
        norms = np.diagonal(self.gram_matrix)
        return np.maximum(norms[first] + norms[second] - 2 * self.gram_matrix[first, second], 0)

    def get_shot_range(self, index: int) -> range:
        """Return the pool indices of the shot that contains `index`."""
        indices = np.flatnonzero(self.shot_ids == self.shot_ids[index])
        return range(int(indices[0]), int(indices[-1]) + 1)

    def find_lagged_indices(self, lag: int) -> Array:
        """Return the pool indices that are in the same shot as the index `lag` later."""
        indices = np.arange(len(self.frame_ids) - lag)
        return indices[self.shot_ids[indices] == self.shot_ids[indices + lag]]


def load_frames(
    videos: Sequence[Video], ranges: Sequence[tuple[int, range]], cached: FrameMap
) -> FrameMap:
    """Return the frames in `ranges` (video index, frame range), sorted and at working size.

    Frames that are in `cached` are not decoded again.
    """
    runs = [
        [FrameId(source, index) for index in run]
        for source in sorted({source for source, _ in ranges})
        for run in merge_ranges(indices for index, indices in ranges if index == source)
    ]

    def decode_run(run: list[FrameId]) -> FrameMap:
        missing = [id for id in run if id not in cached]
        decoded = videos[run[0].source].iter_frames([id.frame_index for id in missing])
        resized = (crop_frame(frame, FULL_FRAME_BOX, WORKING_SIDE_PX) for frame in decoded)
        frames = cached | dict(zip(missing, resized, strict=True))
        return {id: frames[id] for id in run}

    return {id: frame for part in map_in_order(decode_run, runs) for id, frame in part.items()}


def find_consecutive_runs(ids: Sequence[FrameId]) -> list[range]:
    """Return the index ranges over which `ids` are consecutive frames of one video."""
    starts = (i for i, (a, b) in enumerate(pairwise(ids), 1) if b != (a.source, a.frame_index + 1))
    return [range(start, stop) for start, stop in pairwise([0, *starts, len(ids)])]


def label_shots(frames: FrameMap) -> Array:
    """Return a shot ID [N] for the whole `frames`, which rises at each cut or missing frame."""
    ordered = list(frames.values())
    is_start = np.zeros(len(ordered), bool)
    for run in find_consecutive_runs(list(frames)):
        is_start[run] = detect_cuts(ordered[run.start : run.stop])
        is_start[run.start] = True
    return np.cumsum(is_start) - 1
