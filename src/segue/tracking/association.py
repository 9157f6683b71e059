"""Association of poses with known people, by predicted position and appearance."""

from dataclasses import dataclass, field

import numpy as np

from segue.core.arrays import Array
from segue.tracking.appearance import compute_appearance_distance, update_appearance
from segue.tracking.pose import MIN_RECOVERY_SCORE, Pose

_MAX_DISTANCE_LEVELS = 25
"""In 8-bit Lab levels. More distant descriptors probably belong to different people."""
# The gating radius is in ROI sides, and grows with the time since the last observation.
_GATE_RADIUS = 0.15
_GATE_GROWTH_PER_S = 0.5
_APPEARANCE_TIME_CONSTANT_S = 2.0
_MAX_EXTRAPOLATION_S = 0.5
_MAX_STATE_COUNT = 32


@dataclass(eq=False)
class PersonState:
    """A known person. `pose`, `time_s` and `shot_index` are those of the last observation."""

    identity: int
    pose: Pose
    time_s: float
    shot_index: int
    appearance: Array
    velocity: Array = field(default_factory=lambda: np.zeros(2))

    def predict_pose(self, time_s: float) -> Pose:
        """Extrapolate the last pose to `time_s` at constant velocity."""
        return self.pose.translate(self.velocity * min(time_s - self.time_s, _MAX_EXTRAPOLATION_S))

    def add_observation(self, pose: Pose, time_s: float, shot_index: int) -> None:
        """Update the velocity and appearance averages. A shot change resets both."""
        elapsed_s = max(time_s - self.time_s, 1e-3)
        if shot_index == self.shot_index:
            displacement = np.subtract(pose.roi.center, self.pose.roi.center)
            self.velocity += (displacement / elapsed_s - self.velocity) * min(elapsed_s / 0.25, 0.5)
            weight = min(elapsed_s / _APPEARANCE_TIME_CONSTANT_S, 0.2)
            self.appearance = update_appearance(self.appearance, pose.appearance, weight)
        else:
            self.velocity, self.appearance = np.zeros(2), pose.appearance
        self.pose, self.time_s, self.shot_index = pose, time_s, shot_index

    def is_confident_match(self, pose: Pose) -> bool:
        """Return whether `pose` has this person's appearance and a high heatmap score."""
        distance = compute_appearance_distance(self.appearance, pose.appearance)
        return distance < _MAX_DISTANCE_LEVELS and pose.heatmap_score >= MIN_RECOVERY_SCORE

    def compute_cost(self, pose: Pose, time_s: float, shot_index: int) -> float:
        """Return the cost of assigning `pose` to this person. Above 1, it is another person."""
        cost = compute_appearance_distance(self.appearance, pose.appearance) / _MAX_DISTANCE_LEVELS
        if shot_index != self.shot_index:
            return cost
        radius = _GATE_RADIUS + _GATE_GROWTH_PER_S * (time_s - self.time_s)
        return (cost + min(self.predict_pose(time_s).compute_distance(pose) / radius, 1.5)) / 2


class IdentityMatcher:
    """Matches poses greedily to the most recently observed people."""

    def __init__(self) -> None:
        self.people: list[PersonState] = []
        self._last_identity = 0

    def match_poses(self, poses: list[Pose], time_s: float, shot_index: int) -> dict[int, Pose]:
        """Return `poses` by identity. An unmatched pose gets a new one if its score suffices."""
        in_shot = [person for person in self.people if person.shot_index == shot_index]
        # A shot's only person keeps their identity at any cost, such as after a lighting change.
        is_solo = len(in_shot) == len(poses) == 1 and poses[0].heatmap_score >= MIN_RECOVERY_SCORE
        pairs = [(person, pose) for person in self.people for pose in poses]
        costs = {pair: pair[0].compute_cost(pair[1], time_s, shot_index) for pair in pairs}
        assigned: dict[int, Pose] = {}
        for person, pose in sorted(costs, key=costs.__getitem__):
            is_available = person.identity not in assigned and pose not in assigned.values()
            if is_available and (person in in_shot if is_solo else costs[person, pose] <= 1):
                assigned[person.identity] = pose
                person.add_observation(pose, time_s, shot_index)
        for pose in poses:
            if pose not in assigned.values() and pose.heatmap_score >= MIN_RECOVERY_SCORE:
                identity = self._last_identity = self._last_identity + 1
                self.people.append(PersonState(identity, pose, time_s, shot_index, pose.appearance))
                assigned[identity] = pose
        self.people = sorted(self.people, key=lambda person: -person.time_s)[:_MAX_STATE_COUNT]
        return assigned
