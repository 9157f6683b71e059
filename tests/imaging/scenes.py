"""Synthetic uint8 RGB images and videos with known ground truth."""

from fractions import Fraction

import cv2
import numpy as np

from segue.media.frame import Frame
from segue.media.video import open_video
from segue.media.writer import write_video

SIZE = (320, 180)


def create_texture(seed, size=SIZE, grain_px=3):
    """Return low-pass filtered color noise."""
    noise = np.random.default_rng(seed).normal(size=(size[1], size[0], 3)).astype(np.float32)
    noise = cv2.GaussianBlur(noise + 2 * noise[..., :1], (0, 0), grain_px)
    return np.clip(125 + 35 * noise / noise.std(), 0, 255).astype(np.uint8)


BACKGROUND = create_texture(0, grain_px=6) // 4 + np.uint8(40)
CARD = create_texture(1, (60, 60), 4) // 2 + np.array([125, 80, 20], np.uint8)


def draw_card(x, background=BACKGROUND):
    """Return `background` with a 60 px square whose left edge is at `x`."""
    image = background.copy()
    image[60:120, x : x + 60] = CARD
    return image


def shift_image(image, x, y):
    affine = np.array([[1.0, 0, x], [0, 1, y]])
    return cv2.warpAffine(image, affine, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def compute_mean_error(actual, expected):
    return np.abs(actual.astype(float) - expected).mean()


def write_lossless_video(path, images, audio_tracks=()):
    """Write `images` at 30 fps, and return `path`."""
    frames = (Frame.from_rgb(rgb, time=Fraction(index, 30)) for index, rgb in enumerate(images))
    write_video(path, frames, frame_rate=Fraction(30), audio_streams=audio_tracks, crf=0)
    return path


def read_rgb_frames(path):
    return np.array([frame.to_rgb() for frame in open_video(path).iter_frames()])
