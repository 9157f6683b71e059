"""Detection of shot changes (a different view) and jump cuts (a time skip in the same view)."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from segue.core.arrays import Array
from segue.media.frame import Frame, resize_image

MIN_CUT_SCORE = 2.0
"""On the reference clips, neither fast motion nor stage lighting exceeds this score."""

_SHOT_THUMBNAIL_SIZE = (32, 18)
_MIN_SHOT_CHANGE_LEVELS = 8
_MIN_RATIO_TO_MEAN_CHANGE = 4
_MAX_EDGE_SIMILARITY = 0.5

_JUMP_THUMBNAIL_SIZE = (64, 36)
_NOISE_LEVELS = 0.3
# Wide enough to include the next large step in video whose rate was converted by dropping frames.
_NEIGHBOR_RADIUS = 7
_NEIGHBORS = np.arange(-_NEIGHBOR_RADIUS, _NEIGHBOR_RADIUS + 1) != 0
_MIN_JUMP_FRAME_COUNT = 5


class ShotDetector:
    """Processes consecutive frames. Shot changes are detected causally, jump cuts afterward."""

    def __init__(self) -> None:
        self._previous_thumbnails: tuple[Array, Array] | None = None
        self._mean_change_levels = 3.0
        self.is_shot_change: list[bool] = []
        """For each processed frame, whether it starts a new shot."""
        self._changes: list[float] = []

    def process_frame(self, frame: Frame) -> bool:
        """Record the next `frame`, and return whether it starts a new shot."""
        luma, depth_scale = frame.planes[0], frame.format.depth_scale
        stride = max(1, len(luma) // 72)
        sampled = luma[::stride, ::stride]
        coarse = cv2.resize(sampled, _SHOT_THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
        coarse, fine = coarse / depth_scale, resize_image(luma, _JUMP_THUMBNAIL_SIZE) / depth_scale
        previous, self._previous_thumbnails = self._previous_thumbnails, (coarse, fine)
        is_shot_change = previous is not None and self._detect_shot_change(previous[0], coarse)
        self.is_shot_change.append(is_shot_change)
        self._changes.append(0.0 if previous is None else float(np.std(fine - previous[1])))
        return is_shot_change

    def compute_cut_scores(self) -> Array:
        """Return a score [T] for a cut before each processed frame.

        It is infinite at a shot change. Elsewhere it is the frame's change relative to the largest
        change within 7 frames, or 0 if there are too few frames to compare.
        """
        scores = np.zeros(len(self._changes))
        if len(scores) >= _MIN_JUMP_FRAME_COUNT:
            windows = sliding_window_view(np.pad(self._changes, _NEIGHBOR_RADIUS), len(_NEIGHBORS))
            baseline = windows.max(axis=1, where=_NEIGHBORS, initial=0)
            scores = np.array(self._changes) / (baseline + _NOISE_LEVELS)
        return np.where(self.is_shot_change, np.inf, scores)

    def _detect_shot_change(self, previous: Array, current: Array) -> bool:
        """Distinguish a cut from fast motion by the moving average of the change."""
        change = float(abs(current - previous).mean())
        limit = max(_MIN_SHOT_CHANGE_LEVELS, _MIN_RATIO_TO_MEAN_CHANGE * self._mean_change_levels)
        self._mean_change_levels += 0.2 * (change - self._mean_change_levels)
        # A flash changes the brightness but not the edges.
        return change > limit and _compute_edge_similarity(previous, current) < _MAX_EDGE_SIMILARITY


def compute_cut_scores(frames: Iterable[Frame]) -> Array:
    """Return `ShotDetector.compute_cut_scores` [T] for consecutive `frames`."""
    detector = ShotDetector()
    for frame in frames:
        detector.process_frame(frame)
    return detector.compute_cut_scores()


def detect_cuts(frames: Iterable[Frame]) -> Array:
    """Return bool [T]: which of the consecutive `frames` follow a shot change or a jump cut."""
    return compute_cut_scores(frames) > MIN_CUT_SCORE


def _compute_edge_similarity(first: Array, second: Array) -> float:
    """Return the cosine similarity of the images' saturated Laplacians."""
    a, b = (np.tanh(cv2.Laplacian(image, -1) / 20) for image in (first, second))
    return float((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))
