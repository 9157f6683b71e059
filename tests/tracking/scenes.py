"""Synthetic scenes of dancers with ground-truth joint positions."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import cv2
import numpy as np

from segue.media.frame import Frame
from segue.media.writer import write_video
from segue.synthetic import Dance

LIMB_JOINTS = [
    f"{side}_{name}"
    for name in ("shoulder", "elbow", "wrist", "knee", "ankle")
    for side in ("left", "right")
]
SPRITE_SIZE = (200, 240)
MAX_ERROR = 0.03
"""The tolerance for `Dancer.compute_errors`."""

_BACKGROUND_RGB = (205, 200, 190)


@cache
def _render_sprite(seed, time_s):
    return Dance(seed=seed, size=SPRITE_SIZE).picture(time_s)


@dataclass(frozen=True)
class Dancer:
    """A sprite that moves horizontally over a uniform background. `is_green` recolors its shirt."""

    left: float = 0
    top: float = 0
    px_per_s: float = 0
    seed: int = 0
    is_green: bool = False
    tempo: float = 1
    visible_span_s: tuple[float, float] = (0, np.inf)

    def get_offset(self, time_s):
        return np.array([round(self.left + self.px_per_s * time_s), self.top])

    def draw_sprite(self, image, time_s):
        if not self.visible_span_s[0] <= time_s < self.visible_span_s[1]:
            return
        sprite = _render_sprite(self.seed, time_s * self.tempo).copy()
        if self.is_green:
            red, green, blue = sprite.astype(int).transpose(2, 0, 1)
            sprite[(red > 1.9 * green) & (red > 130)] = (40, 190, 70)
            sprite[blue > red + 20] = (235, 235, 225)
        affine = np.column_stack([np.eye(2), self.get_offset(time_s)])
        cv2.warpAffine(sprite, affine, image.shape[1::-1], image, 0, cv2.BORDER_TRANSPARENT)

    def compute_joints(self, times):
        """Return the ground truth [T, 10, 2] for `LIMB_JOINTS`."""
        dance = Dance(seed=self.seed, size=SPRITE_SIZE)
        poses = [(dance.joints(time * self.tempo), self.get_offset(time)) for time in times]
        return np.array([[pose[name] + offset for name in LIMB_JOINTS] for pose, offset in poses])

    def compute_errors(self, track, scale=(1, 1)):
        """Return the mean limb joint error [T] of `track`, in sprite heights."""
        residuals = track.view(LIMB_JOINTS).keypoints / scale - self.compute_joints(track.times)
        return np.linalg.norm(residuals, axis=2).mean(axis=1) / SPRITE_SIZE[1]


def render_images(dancers, count, *, size=(420, 240), frame_rate=30):
    for index in range(count):
        image = np.full((size[1], size[0], 3), _BACKGROUND_RGB, np.uint8)
        for dancer in dancers:
            dancer.draw_sprite(image, index / frame_rate)
        yield image


def convert_to_frames(images, *, frame_rate=30, format=None):
    return [Frame.from_rgb(rgb, format, Fraction(i, frame_rate)) for i, rgb in enumerate(images)]


def write_scene_video(path, images, *, frame_rate=30):
    frames = convert_to_frames(images, frame_rate=frame_rate)
    write_video(path, frames, frame_rate=Fraction(frame_rate), crf=12)
    return path
