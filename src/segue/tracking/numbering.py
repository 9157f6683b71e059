"""Online assignment of person numbers, and selection of each shot's main performer."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np

from segue.body.track import MIN_OBSERVATION_COUNT, NUMBERING_WINDOW_S
from segue.media.frame import Frame
from segue.tracking.pose import Pose
from segue.tracking.roi import get_display_size

type Selection = Literal["all"] | int | None
"""Whom to track: everyone, a person number, or None for each shot's main performer."""


def compute_prominence(pose: Pose, frame: Frame) -> float:
    """Return a score that increases with the person's size, heatmap score and centrality."""
    width = get_display_size(frame)[0]
    center_offset = min(abs(pose.chest[0] / width - 0.5), 0.5)
    return float(pose.roi.side / width * pose.heatmap_score * (1 - center_offset))


class PersonNumbering:
    """Numbers the people in a shot's window from the left, and later ones in order of arrival.

    The window lasts `NUMBERING_WINDOW_S` from the shot's first detection. It determines the shot's
    main performer: an earlier shot's if present, else the most prominent person.
    """

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.numbers: dict[int, int] = {}
        """Person numbers, from 1, by identity."""
        self.main_identities: dict[int, int] = {}
        """The main performer's identity, by shot index."""
        self._shot_index = 0
        self._window_start_s = math.inf
        self._observation_counts: Counter[int] = Counter()
        self._x_positions: dict[int, list[float]] = defaultdict(list)
        self._prominence: dict[int, float] = defaultdict(float)

    def add_poses(self, poses: Mapping[int, Pose], frame: Frame, shot_index: int) -> None:
        """Record the next key frame's `poses`, by identity."""
        has_window_ended = frame.time - self._window_start_s >= NUMBERING_WINDOW_S
        if shot_index != self._shot_index or has_window_ended:
            self.close_window()
        self._shot_index = shot_index
        self._observation_counts.update(poses.keys())
        if shot_index in self.main_identities:
            self._assign_numbers(self._filter_observed(poses, MIN_OBSERVATION_COUNT))
            return
        for identity, pose in poses.items():
            self._window_start_s = min(self._window_start_s, float(frame.time))
            self._x_positions[identity].append(float(pose.chest[0]))
            self._prominence[identity] += compute_prominence(pose, frame)

    def close_window(self, min_observation_count: int = MIN_OBSERVATION_COUNT) -> None:
        """Assign numbers to the people in the current window, and select the main performer."""
        if present := self._filter_observed(self._x_positions, min_observation_count):
            self._assign_numbers(sorted(present, key=lambda key: np.median(self._x_positions[key])))
            earlier = (main for main in reversed(self.main_identities.values()) if main in present)
            most_prominent = max(present, key=self._prominence.__getitem__)
            self.main_identities[self._shot_index] = next(earlier, most_prominent)
        self._window_start_s = math.inf
        self._x_positions.clear()
        self._prominence.clear()

    def is_candidate(self, identity: int) -> bool:
        """Return whether `identity` matches the selection, or still can."""
        if self._selection is None:
            return self.main_identities.get(self._shot_index, identity) == identity
        if identity in self.numbers:
            return self._selection in ("all", self.numbers[identity])
        return self._selection == "all" or self._selection > len(self.numbers)

    def _filter_observed(self, identities: Iterable[int], min_count: int) -> list[int]:
        return [key for key in identities if self._observation_counts[key] >= min_count]

    def _assign_numbers(self, identities: list[int]) -> None:
        for identity in identities:
            self.numbers.setdefault(identity, len(self.numbers) + 1)
