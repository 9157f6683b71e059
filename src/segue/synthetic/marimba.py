"""A synthetic marimba player, whose mallets strike the bar of each note in the audio.

MarimbaTake(seed=1, duration_s=4).write("take1.mp4")
MarimbaTake(seed=2, duration_s=4).write("take2.mp4")  # the same setup, played differently
MarimbaTake(seed=3, melody=1, first_beat=4, bpm=104)  # a retake of the first, from measure 2
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from segue.core.arrays import Array
from segue.synthetic import instruments
from segue.synthetic.appearance import PLAYER
from segue.synthetic.backgrounds import render_music_room
from segue.synthetic.body_sprites import FOREARM_M, SHIN_M, THIGH_M, UPPER_ARM_M
from segue.synthetic.composition import BEATS_PER_MEASURE, compose_measure
from segue.synthetic.drawing import Canvas
from segue.synthetic.figure import SIDES, Joints, build_figure, compute_torso_joints, solve_ik
from segue.synthetic.marimba_sprites import (
    HEAD_RADIUS_M,
    MALLET_M,
    PITCHES,
    build_marimba_sprites,
    compute_bar_center,
    project_point,
)
from segue.synthetic.performance import Performance, ease_in_out

_PALM_M = 0.06  # from the wrist to where the mallet is held
_HIGHLIGHT_STEP_S = 0.06  # the duration of each highlight sprite on a struck bar


@dataclass(frozen=True)
class Note:
    """One mallet stroke."""

    time_s: float
    bar: int  # index into `PITCHES`
    hand: str  # "left" or "right"
    strength: float  # 0-1

    @property
    def pitch(self) -> int:
        """The MIDI pitch."""
        return PITCHES[self.bar]


@dataclass(frozen=True, kw_only=True)
class MarimbaTake(Performance):
    """One take. `seed` sets the stance, sway and dynamics, and is the default `melody`."""

    melody: int | None = None
    first_beat: float = 0  # the beat of the melody at which the take starts
    bpm: float = 100

    STAGE_M: ClassVar = (1.8, 1.35)

    @property
    def notes(self) -> list[Note]:
        """The notes struck during the take, in order."""
        return [note for note in self._all_notes if 0 <= note.time_s < self.duration_s]

    @property
    def beats(self) -> Array:
        """The times of the beats, in seconds."""
        start_s = -self.first_beat % 1 * 60 / self.bpm
        return np.arange(start_s, self.duration_s - 1e-9, 60 / self.bpm)

    def mallet_head(self, hand: str, time_s: float) -> Array:
        """Return the center (x, y) of the `left` or `right` mallet's head, in pixels."""
        return self.to_pixels(project_point(self._compute_mallet(hand, time_s)[1]))

    def sound(self, sample_rate: int = 48_000) -> Array:
        tones = [instruments.synthesize_marimba(pitch, sample_rate) for pitch in PITCHES]
        strokes = ((note.time_s, 0.3 * note.strength * tones[note.bar]) for note in self._all_notes)
        return instruments.mix_events(strokes, self.duration_s, sample_rate)

    def picture(self, time_s: float) -> Array:
        canvas = Canvas(render_music_room(self.size, self.px_per_m).copy(), self.px_per_m)
        player = build_figure(PLAYER, self.px_per_m, fists=True)
        marimba, joints = build_marimba_sprites(self.px_per_m), self._compute_stage_joints(time_s)
        player.draw_body(canvas, joints, self._compute_eye_openness(time_s))
        canvas.draw_sprite(marimba.instrument, np.zeros(2))
        for hand, (times, bars) in self._strokes.items():
            last = max(int(np.searchsorted(times, time_s, "right")) - 1, 0)
            if 0 <= (age := (time_s - times[last]) // _HIGHLIGHT_STEP_S) < len(marimba.highlights):
                bar_center = project_point(compute_bar_center(bars[last]))
                canvas.draw_sprite(marimba.highlights[int(age)], bar_center)
            grip, head = self._compute_mallet(hand, time_s)
            shadow = project_point(compute_bar_center(0)) * (0, 1) + (head[0] + 0.008, 0.004)
            canvas.draw_sprite(marimba.head_shadow, shadow)
            shaft = (project_point(head) - project_point(grip)) / MALLET_M
            canvas.draw_sprite(marimba.shaft, project_point(grip), shaft)
            hand_axis = (project_point(grip) - joints[f"{hand}_wrist"]) / _PALM_M
            player.draw_arm(canvas, joints, hand, hand_axis)
            canvas.draw_sprite(marimba.head, project_point(head))
        return canvas.pixels

    @cached_property
    def _all_notes(self) -> list[Note]:
        """The notes, with two extra measures at each end so that the take starts in motion."""
        melody = self.seed if self.melody is None else self.melody
        last_beat = self.first_beat + self.duration_s * self.bpm / 60
        first, last = (int(beat // BEATS_PER_MEASURE) for beat in (self.first_beat, last_beat))
        rng = np.random.default_rng([self.seed, 1])
        return [
            Note((beat - self.first_beat) * 60 / self.bpm, bar, hand, gain * rng.uniform(0.8, 1))
            for measure in range(first - 2, last + 3)
            for beat, bar, hand, gain in compose_measure(melody, measure)
        ]

    @cached_property
    def _strokes(self) -> dict[str, Array]:
        """For each hand, the times and bar indices of its notes: [2, N]."""
        notes = {hand: [note for note in self._all_notes if note.hand == hand] for hand in SIDES}
        return {hand: np.array([(n.time_s, n.bar) for n in notes[hand]]).T for hand in SIDES}

    def _compute_mallet(self, hand: str, time_s: float) -> tuple[Array, Array]:
        """Return the 3D grip and head of a mallet, which bounces from each bar to the next."""
        times, bars = self._strokes[hand]
        index = int(np.clip(np.searchsorted(times, time_s) - 1, 0, len(times) - 2))
        interval_s = times[index + 1] - times[index]
        fraction = float(np.clip((time_s - times[index]) / interval_s, 0, 1))
        lift = min(interval_s / 0.6, 1) ** 0.7 * math.sin(math.pi * fraction)
        lift *= 1 + 0.15 * self._sample_noise(time_s, 0)
        bar = bars[index] + ease_in_out(fraction) * (bars[index + 1] - bars[index])
        head = compute_bar_center(bar)
        head[1] -= 0.5 * HEAD_RADIUS_M + 0.19 * lift
        elevation = -0.3 + 0.42 * lift
        azimuth = 1.5 * (head[0] - self._compute_stance_x(time_s)) - 0.66 * SIDES[hand]
        shaft = np.array([math.sin(azimuth), -math.tan(elevation), math.cos(azimuth)])
        shaft *= math.cos(elevation)
        return head - MALLET_M * shaft, head

    def _compute_stance_x(self, time_s: float) -> float:
        """Return the player's x: behind the bars of the notes around `time_s`."""
        centers_x = []
        for times, bars in self._strokes.values():
            weights = np.exp(-np.minimum(((times - time_s) / 0.9) ** 2, 600))
            centers_x.append(compute_bar_center(weights @ bars / weights.sum())[0])
        return float(np.mean(centers_x))

    def _compute_stage_joints(self, time_s: float) -> Joints:
        x = self._compute_stance_x(time_s)
        nod = math.cos(2 * math.pi * (self.first_beat + time_s * self.bpm / 60))
        hips = np.array([x + 0.035 * self._sample_noise(time_s, 1), 0.215 + 0.004 * nod])
        lean = 0.055 * self._sample_noise(time_s, 2)
        gaze = np.array([0.006 * self._sample_noise(time_s, 3), 0.006 + 0.002 * nod])
        tilt = lean + 0.09 * self._sample_noise(time_s, 4)
        joints = compute_torso_joints(PLAYER, hips, lean, tilt, gaze)
        for hand, side in SIDES.items():
            grip, head = self._compute_mallet(hand, time_s)
            hand_axis = (head - grip) / MALLET_M + (-0.1 * side, 0.6, 0)
            wrist = grip - _PALM_M * hand_axis / np.linalg.norm(hand_axis)
            shoulder = np.append(joints[f"{hand}_shoulder"], 0)
            pole = np.array([0.3 * side, 0.3, -1])
            elbow = solve_ik(shoulder, wrist, (UPPER_ARM_M, FOREARM_M), pole)
            ankle = np.array([x + 0.15 * side, 0.215 + THIGH_M + SHIN_M])
            joints[f"{hand}_elbow"] = project_point(elbow)
            joints[f"{hand}_wrist"] = project_point(wrist)
            joints[f"{hand}_knee"] = (joints[f"{hand}_hip"] + ankle) / 2
            joints[f"{hand}_ankle"] = ankle
        return joints
