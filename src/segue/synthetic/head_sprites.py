"""Sprites of the head, centered on the origin. The face is separate, so that it can turn."""

import numpy as np

from segue.synthetic.appearance import Appearance
from segue.synthetic.drawing import Layer, Sprite, make_ellipse, make_symmetric, smooth_curve

EYE = (0.033, 0.0)
EAR = (0.076, 0.012)
NOSE = (0.0, 0.034)

_HEAD_OUTLINE = [(0.03, -0.112), (0.078, -0.085), (0.079, 0.0), (0.07, 0.075), (0.026, 0.119)]
_SHORT_HAIR = [
    (-0.074, 0.012), (-0.088, -0.02), (-0.094, -0.085), (-0.055, -0.135), (0.01, -0.145),
    (0.07, -0.128), (0.094, -0.08), (0.087, -0.02), (0.074, 0.012), (0.069, -0.03),
    (0.058, -0.078), (0.04, -0.082), (0.0, -0.062), (-0.05, -0.066), (-0.068, -0.05),
]  # fmt: skip
_PARTED_HAIR = [
    (-0.074, 0.015), (-0.089, -0.02), (-0.088, -0.09), (-0.04, -0.134), (0.04, -0.134),
    (0.088, -0.09), (0.089, -0.02), (0.074, 0.015), (0.068, -0.035), (0.02, -0.055),
    (-0.02, -0.085), (-0.02, -0.085), (-0.062, -0.05),
]  # fmt: skip


def draw_head(style: Appearance, px_per_m: float) -> Sprite:
    """Draw the head with its ears and hair, without the face."""
    layer = Layer((-0.11, -0.21, 0.11, 0.13), px_per_m)
    if style.long_hair:
        layer.draw(make_ellipse(0, -0.15, 0.05, 0.045), style.highlight, bevel=0.05)
        layer.draw(make_ellipse(0, -0.15, 0.05, 0.045), style.hair, opacity=0.6)
        layer.draw(make_ellipse(0, -0.127, 0.04, 0.014), style.shirt, bevel=0.01)
    for side in (1, -1):
        layer.draw(make_ellipse(side * 0.079, 0.014, 0.012, 0.024), style.skin, bevel=0.012)
        inner_ear = make_ellipse(side * 0.081, 0.013, 0.004, 0.012)
        layer.draw(inner_ear, style.shadow, blur=0.005, opacity=0.6)
        if style.long_hair:
            layer.draw(make_ellipse(side * 0.08, 0.044, 0.007, 0.01), 0xF2C45A, bevel=0.005)
    layer.draw(make_symmetric(_HEAD_OUTLINE), style.skin, bevel=0.04)
    for side in (1, -1):
        cheek = make_ellipse(side * 0.044, 0.042, 0.017, 0.013)
        layer.draw(cheek, style.lips, blur=0.022, opacity=0.3, clip=True)
    hair = smooth_curve(_PARTED_HAIR if style.long_hair else _SHORT_HAIR)
    layer.draw(hair + np.array([0, 0.007]), style.shadow, blur=0.01, opacity=0.5, clip=True)
    layer.draw(hair, style.hair, bevel=0.02)
    for dy in (0.0, 0.013, 0.026):
        strand = [(-0.07, -0.08 + dy / 2), (-0.04, -0.122 + dy), (0.035, -0.124 + dy)]
        layer.draw(smooth_curve(strand, closed=False), style.highlight, width=0.005, blur=0.006)
    return layer.to_sprite()


def draw_face(style: Appearance, px_per_m: float, eye_openness: float) -> Sprite:
    """Draw the eyes, brows, nose and mouth. `eye_openness` is 0 (closed) to 1."""
    layer = Layer((-0.075, -0.05, 0.075, 0.11), px_per_m)
    for side in (1, -1):
        x = side * EYE[0]
        layer.draw(make_ellipse(x, -0.005, 0.02, 0.012), style.shadow, blur=0.012, opacity=0.45)
        brow = [(side * 0.015, -0.021), (side * 0.038, -0.03), (side * 0.056, -0.02)]
        brow_line = smooth_curve(brow, closed=False)
        layer.draw(brow_line, style.hair, width=0.004, blur=0.002, opacity=0.9)
        lid_y = 0.007 - 0.02 * eye_openness
        lid = smooth_curve([(x - 0.015, 0.002), (x, lid_y), (x + 0.015, 0.002)], closed=False)
        if eye_openness:
            layer.draw(np.concatenate([lid, [(x + 0.007, 0.006), (x - 0.007, 0.006)]]), 0xEFE6DE)
            top_y = lid[:, 1].min()
            layer.draw(make_ellipse(x, (top_y + 0.006) / 2, 0.0062, (0.006 - top_y) / 2), 0x2E1B12)
        if eye_openness == 1:
            layer.draw(make_ellipse(x - 0.002, -0.002, 0.0006), 0xFFFFFF, opacity=0.8)
        layer.draw(lid, style.hair, width=0.002)
    ridge = smooth_curve([(0.007, -0.002), (0.009, 0.022), (0.016, 0.038)], closed=False)
    layer.draw(ridge, style.shadow, width=0.005, blur=0.007, opacity=0.6)
    layer.draw(make_ellipse(0, 0.043, 0.015, 0.005), style.shadow, blur=0.006, opacity=0.8)
    layer.draw(make_ellipse(-0.002, 0.028, 0.004, 0.009), 0xFFE9D6, blur=0.008, opacity=0.35)
    for side in (1, -1):
        nostril = make_ellipse(side * 0.008, 0.041, 0.003, 0.0012)
        layer.draw(nostril, style.hair, blur=0.003, opacity=0.5)
    lips = [(0.001, 0.063), (0.009, 0.06), (0.027, 0.062), (0.027, 0.062), (0.013, 0.08)]
    layer.draw(make_ellipse(0, 0.086, 0.013, 0.003), style.shadow, blur=0.007, opacity=0.5)
    layer.draw(make_symmetric(lips), style.lips, blur=0.002)
    smile = [(-0.026, 0.062), (-0.01, 0.07), (0.01, 0.07), (0.026, 0.062)]
    layer.draw(smooth_curve(smile, closed=False), 0x5A2424, width=0.001, opacity=0.8)
    return layer.to_sprite()
