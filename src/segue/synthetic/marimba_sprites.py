"""The geometry and sprites of the marimba and its mallets.

3D points are (x, y, z) in meters, with z toward the camera, which is tilted slightly down.
"""

from functools import lru_cache

import numpy as np

from segue.core.arrays import Array
from segue.synthetic.drawing import Layer, Sprite, make_ellipse, make_rect

PITCHES = (48, 50, 52, 53, 55, 57, 59, 60, 62, 64, 65, 67, 69, 71, 72, 74, 76, 77, 79, 81, 83, 84)
"""The MIDI pitch of each bar. The low ones are to the player's left."""
MALLET_M = 0.32
HEAD_RADIUS_M = 0.023

_BAR_SPACING_M = 0.062
_BAR_Y_M, _BAR_Z_M = 0.185, 0.6
_CAMERA_TILT = 0.28
_FLOOR_Y_M = 1.2


def project_point(point: Array) -> Array:
    """Project a 3D point to 2D stage coordinates."""
    return np.array([point[0], point[1] + _CAMERA_TILT * point[2]])


def compute_bar_center(bar: float) -> Array:
    """Return the 3D center of the top of the bar with index `bar`, which may be fractional."""
    return np.array([((len(PITCHES) - 1) / 2 - bar) * _BAR_SPACING_M, _BAR_Y_M, _BAR_Z_M])


def compute_bar_outline(bar: float) -> Array:
    """Return the corners [4, 2] of a bar's top in stage coordinates, far edge first."""
    x, y = project_point(compute_bar_center(bar))
    half_length, half_width = 0.095 - 0.0019 * bar, 0.41 * _BAR_SPACING_M
    corners = make_rect(x - half_width, -half_length, x + half_width, half_length)
    return np.stack([corners[:, 0] * (1 + 0.75 * corners[:, 1]), y + corners[:, 1]], 1)


class MarimbaSprites:
    """The sprites for a frame of scale `px_per_m`. The origin of `instrument` is the stage's."""

    def __init__(self, px_per_m: float) -> None:
        scale = 1.3 * px_per_m
        shaft = Layer((-0.015, -0.06, 0.015, MALLET_M + 0.01), scale)
        shaft.draw([(0, -0.04), (0, MALLET_M)], 0x6E4424, width=0.011)
        shaft.draw([(-0.001, -0.04), (-0.001, MALLET_M)], 0xE9C88E, width=0.003)
        head = Layer((-0.035, -0.035, 0.035, 0.035), scale)
        head.draw(make_ellipse(0, 0, HEAD_RADIUS_M), 0xF2B93B, bevel=0.022)
        head.add_noise(0.06, (0.012, 0.004))
        self.shaft, self.head = shaft.to_sprite(), head.to_sprite()
        self.head_shadow = _draw_spot(0x140804, 0.45, 0.011, scale)
        self.instrument = _draw_instrument(px_per_m)
        # For a bar that has just been struck, brightest first.
        self.highlights = [_draw_spot(0xFFE3B0, alpha, 0.034, scale) for alpha in (0.7, 0.45, 0.2)]


build_marimba_sprites = lru_cache(maxsize=4)(MarimbaSprites)


def _draw_spot(color: int, opacity: float, half_height: float, px_per_m: float) -> Sprite:
    layer = Layer((-0.05, -0.06, 0.05, 0.06), px_per_m)
    layer.draw(make_ellipse(0, 0, 0.02, half_height), color, blur=0.018, opacity=opacity)
    return layer.to_sprite()


def _draw_instrument(px_per_m: float) -> Sprite:
    layer = Layer((-0.88, 0.22, 0.88, _FLOOR_Y_M + 0.04), px_per_m)
    low, high = compute_bar_outline(-0.6), compute_bar_outline(len(PITCHES) - 0.4)
    for x in (low[3, 0] + 0.02, high[2, 0] - 0.02):
        layer.draw(make_rect(x - 0.022, 0.4, x + 0.022, _FLOOR_Y_M), 0x2A2422, bevel=0.02)
        layer.draw(make_ellipse(x, _FLOOR_Y_M, 0.032), 0x1A1818, bevel=0.02)
    for bar in range(len(PITCHES)):
        x, y = compute_bar_outline(bar)[2:].mean(0)
        end = y + 0.52 * 2 ** (-bar / 11)
        layer.draw([(x, y), (x, end)], 0xD4A857, width=0.05, bevel=0.035)
        reflection = [(x - 0.008, y), (x - 0.008, end)]
        layer.draw(reflection, 0xFFF2C4, width=0.005, blur=0.007, opacity=0.7)
    thickness = np.array([0, 0.055])
    layer.draw([low[1], low[2], high[3], high[0]], 0x2E1F19)
    layer.draw([low[2], low[2] + thickness, high[3] + thickness, high[3]], 0x4A3328, bevel=0.012)
    tints = np.random.default_rng(0).choice([0xA5522E, 0x9A4A2A, 0xB05D33], len(PITCHES))
    for bar, tint in enumerate(tints):
        outline = compute_bar_outline(bar)
        layer.draw(outline + thickness / 4, 0x5A2815)
        layer.draw(outline, int(tint), bevel=0.007)
        centerline = [outline[:2].mean(0), outline[2:].mean(0)]
        layer.draw(centerline, 0xFFD0A0, width=0.012, blur=0.016, opacity=0.12)
    layer.add_noise(0.035, (0.005, 0.09))
    return layer.to_sprite()
