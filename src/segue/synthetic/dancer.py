"""A synthetic dancer and her music. On each accent she reaches a pose and her velocity is zero.

Dance(duration_s=8).write("on-the-beat.mp4")
Dance(late_s=0.15).accents  # each 0.15 s after a beat
Dance(drift_s=0.12).accents  # drifting ahead of and behind the beats
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from segue.core.arrays import Array
from segue.synthetic import figure, instruments
from segue.synthetic.appearance import DANCER
from segue.synthetic.backgrounds import render_dance_studio
from segue.synthetic.body_sprites import FOREARM_M, SHIN_M, THIGH_M, UPPER_ARM_M, draw_shadow
from segue.synthetic.drawing import Canvas, Sprite
from segue.synthetic.figure import SIDES, Joints
from segue.synthetic.performance import Performance, ease_in_out

_ANKLE_Y_M = 0.88
_MARGIN_BEATS = 8  # danced before the start and after the end
_CHORDS = ((57, 60, 64, 67), (53, 57, 60, 64), (55, 60, 64, 67), (55, 59, 62, 67))
_BASS_NOTES = (33, 29, 36, 31)

# A pose to her left: hip x and y offsets (m), lean, then each arm's upper and lower angles outward
# from vertical (radians), left arm first. A move alternates a pose and its mirror image.
_MOVES = np.array(
    [
        (0.14, 0.05, -0.10, 2.35, 2.6, 0.85, -0.75),  # point to the sky, hand on hip
        (0.16, 0.09, 0.12, 1.45, 1.6, 0.6, -1.75),  # reach to the side
        (0.12, 0.07, 0.08, 1.35, 2.9, 1.1, 0.15),  # one forearm up, one down
        (0.15, 0.06, 0.14, 1.9, 2.3, 2.45, 3.45),  # sway with both arms high
        (0.13, 0.11, -0.08, 0.95, 1.35, 0.45, 0.75),  # low swing
        (0.11, 0.08, -0.12, 2.0, 2.1, 0.9, 1.0),  # wings
    ]
)
# The x of the left and right ankles at each accent. The foot that bears no weight moves.
_FEET_X_M = [(0.24, -0.22)] * 2 + [(0.24, -0.06)] + [(0.24, -0.22)] * 2 + [(0.08, -0.22)]


@dataclass(frozen=True, kw_only=True)
class Dance(Performance):
    """One dance, with an accent for every beat. `seed` selects the moves and the drift."""

    bpm: float = 108
    first_beat_s: float = 0.25
    late_s: float = 0  # the delay of every accent after its beat; negative is early
    drift_s: float = 0  # the amplitude of a slow variation in that delay

    STAGE_M: ClassVar = (1.9, 2.15)

    @property
    def beats(self) -> Array:
        """The times of the music's beats, in seconds."""
        return self._select_in_range(self._all_beats)

    @property
    def accents(self) -> Array:
        """The times at which she reaches a pose, in seconds."""
        return self._select_in_range(self._all_accents)

    def sound(self, sample_rate: int = 48_000) -> Array:
        kick = 0.6 * instruments.synthesize_kick(sample_rate)
        clap = 0.3 * instruments.synthesize_clap(sample_rate)
        hat = 0.08 * instruments.synthesize_hat(sample_rate)
        chords = [0.35 * instruments.synthesize_chord(chord, sample_rate) for chord in _CHORDS]
        bass = [0.16 * instruments.synthesize_bass(pitch, sample_rate) for pitch in _BASS_NOTES]
        events = []
        for beat, time_s in enumerate(self._all_beats, -_MARGIN_BEATS):
            offbeat_s, chord_index = time_s + 30 / self.bpm, beat // 4 % len(_CHORDS)
            events += [(time_s, kick), (offbeat_s, hat), (time_s, bass[chord_index])]
            events.append((time_s, clap if beat % 2 else chords[chord_index]))
        return instruments.mix_events(events, self.duration_s, sample_rate)

    def picture(self, time_s: float) -> Array:
        canvas = Canvas(render_dance_studio(self.size, self.px_per_m).copy(), self.px_per_m)
        dancer = figure.build_figure(DANCER, self.px_per_m, fists=False)
        joints = self._compute_stage_joints(time_s)
        for name in SIDES:
            shadow_x = joints[f"{name}_ankle"][0] + 0.04
            canvas.draw_sprite(self._shadow, np.array([shadow_x, _ANKLE_Y_M + 0.08]))
        dancer.draw_body(canvas, joints, self._compute_eye_openness(time_s))
        for name in SIDES:
            hand_axis = (joints[f"{name}_wrist"] - joints[f"{name}_elbow"]) / FOREARM_M
            dancer.draw_arm(canvas, joints, name, hand_axis)
        return canvas.pixels

    @cached_property
    def _shadow(self) -> Sprite:
        return draw_shadow(self.px_per_m)

    @cached_property
    def _all_beats(self) -> Array:
        beat_count = math.ceil(self.duration_s * self.bpm / 60)
        beat_indices = np.arange(-_MARGIN_BEATS, beat_count + _MARGIN_BEATS)
        return self.first_beat_s + beat_indices * 60 / self.bpm

    @cached_property
    def _all_accents(self) -> Array:
        drift = np.array([self._sample_noise(time_s / 2, 0) for time_s in self._all_beats])
        return self._all_beats + self.late_s + self.drift_s * drift

    @cached_property
    def _poses(self) -> Array:
        """The pose at each accent: a row of `_MOVES`, then the x of the left and right ankles."""
        poses = []
        move_order = np.random.default_rng([self.seed, 1]).permutation(len(_MOVES))
        for beat in range(len(self._all_beats)):
            x, crouch, lean, *arms = _MOVES[move_order[beat // 2 % len(_MOVES)]]
            side = -1 if beat % 2 else 1
            arms = arms if side == 1 else arms[2:] + arms[:2]
            ankles_x = _FEET_X_M[beat % len(_FEET_X_M)]
            poses.append((side * x * 0.7, crouch, side * lean, *arms, *ankles_x))
        return np.array(poses)

    def _select_in_range(self, times: Array) -> Array:
        return times[(times >= 0) & (times < self.duration_s)]

    def _compute_stage_joints(self, time_s: float) -> Joints:
        position = float(np.interp(time_s, self._all_accents, np.arange(len(self._poses))))
        index = min(int(position), len(self._poses) - 2)
        previous, following = self._poses[index : index + 2]
        x, crouch, lean, *limbs = previous + ease_in_out(position - index) * (following - previous)
        bounce = math.sin(math.pi * (position - index)) ** 2  # she rises between accents
        hips = np.array([x, _ANKLE_Y_M - THIGH_M - SHIN_M + 0.025 + crouch * (1 - 0.7 * bounce)])
        tilt, gaze = 0.4 * lean + 0.6 * x, np.array([0.05 * x, 0])
        joints = figure.compute_torso_joints(DANCER, hips, lean, tilt, gaze)
        for column, (name, side) in enumerate(SIDES.items()):
            arm_angles = side * limbs[2 * column], side * limbs[2 * column + 1]
            upper_arm, forearm = (figure.compute_direction(angle) for angle in arm_angles)
            elbow = joints[f"{name}_shoulder"] + UPPER_ARM_M * upper_arm
            joints[f"{name}_elbow"], joints[f"{name}_wrist"] = elbow, elbow + FOREARM_M * forearm
            step_m = abs(following[7 + column] - previous[7 + column])
            ankle = np.array([limbs[4 + column], _ANKLE_Y_M - 0.4 * step_m * bounce, 0])
            hip = np.append(joints[f"{name}_hip"], 0)
            knee = figure.solve_ik(hip, ankle, (THIGH_M, SHIN_M), np.array([0.35 * side, 0, 1]))
            joints[f"{name}_knee"], joints[f"{name}_ankle"] = knee[:2], ankle[:2]
        return joints
