"""Sprites of the body parts. Each extends down (+y) from the joint at its origin."""

import numpy as np

from segue.core.arrays import Array
from segue.synthetic import drawing
from segue.synthetic.appearance import Appearance

SPINE_M = 0.49
UPPER_ARM_M = 0.28
FOREARM_M = 0.25
THIGH_M = 0.42
SHIN_M = 0.41
HIP_M = 0.088  # from the spine to a hip joint


def _make_limb_outline(length: float, radii: list[float]) -> Array:
    """Return an outline with round ends and `radii` evenly spaced along its `length`."""
    angles = np.linspace(0, np.pi / 2, 6)[:-1]
    top = radii[0] * np.stack([np.sin(angles), -np.cos(angles)], 1)
    side = np.stack([radii, np.linspace(0, length, len(radii))], 1)
    end = radii[-1] * np.stack([np.sin(angles), np.cos(angles)], 1)[::-1] + (0, length)
    return drawing.make_symmetric(np.concatenate([top, side, end]))


def _draw_crease(layer: drawing.Layer, *points: tuple[float, float]) -> None:
    line = drawing.smooth_curve(points, closed=False)
    layer.draw(line, 0x000000, width=0.007, blur=0.011, opacity=0.2, clip=True)
    layer.draw(line - 0.009, 0xFFFFFF, width=0.005, blur=0.011, opacity=0.1, clip=True)


def draw_torso(style: Appearance, px_per_m: float) -> drawing.Sprite:
    """Draw the neck and torso, with the origin midway between the shoulders."""
    layer = drawing.Layer((-0.25, -0.2, 0.25, 0.56), px_per_m)
    shoulder, waist = style.shoulder_m, style.waist_m
    layer.draw(_make_limb_outline(0.12, [0.044, 0.046, 0.052]) - (0, 0.14), style.skin, bevel=0.03)
    chin_shadow = drawing.make_ellipse(0.006, -0.115, 0.06, 0.045)
    layer.draw(chin_shadow, style.shadow, blur=0.02, opacity=0.7, clip=True)
    torso = [
        (0.05, -0.076), (0.05, -0.076), (0.1, -0.055), (shoulder + 0.035, -0.042),
        (shoulder + 0.02, 0.05), (shoulder - 0.008, 0.15), (waist - 0.005, 0.3),
        (0.165, 0.44), (0.168, 0.46), (0.06, 0.475),
    ]  # fmt: skip
    layer.draw(drawing.make_symmetric(torso), style.shirt, bevel=0.09)
    collar = [(-0.053, -0.074), (-0.045, -0.012), (0.045, -0.012), (0.053, -0.074)]
    neckline = drawing.smooth_curve(collar, closed=False)
    layer.draw([(-0.04, -0.082), *neckline, (0.04, -0.082)], style.skin)
    neck_base = drawing.make_ellipse(0.006, -0.08, 0.04, 0.02)
    layer.draw(neck_base, style.shadow, blur=0.025, opacity=0.5, clip=True)
    layer.draw(neckline, style.trim, width=0.011)
    if style.long_hair:
        for y, width in ((0.17, 0.026), (0.208, 0.01)):
            points = [(-0.2, y - 0.015), (0, y + 0.02), (0.2, y - 0.015)]
            stripe = drawing.smooth_curve(points, closed=False)
            layer.draw(stripe, style.trim, width=width, opacity=0.85, clip=True)
    else:
        layer.draw(drawing.make_rect(-0.011, -0.01, 0.011, 0.13), 0x000000, opacity=0.14)
        for y in (0.02, 0.06, 0.1):
            layer.draw(drawing.make_ellipse(0, y, 0.0045), style.trim)
        layer.draw(drawing.make_rect(0.055, 0.09, 0.125, 0.17), 0x000000, opacity=0.1)
        layer.draw([(0.055, 0.09), (0.125, 0.09)], style.trim, width=0.005)
    _draw_crease(layer, (-0.13, 0.25), (-0.08, 0.33), (0.0, 0.36))
    _draw_crease(layer, (0.12, 0.3), (0.09, 0.38), (0.02, 0.42))
    _draw_crease(layer, (-0.14, 0.09), (-0.12, 0.14), (-0.09, 0.17))
    layer.add_noise(0.02, (0.008, 0.008))
    return layer.to_sprite()


def draw_upper_arm(style: Appearance, px_per_m: float) -> drawing.Sprite:
    """Draw an upper arm in a short sleeve."""
    layer = drawing.Layer((-0.07, -0.07, 0.07, 0.34), px_per_m)
    width_scale = style.shoulder_m / 0.178
    radii = [radius * width_scale for radius in (0.038, 0.044, 0.04, 0.035)]
    arm = _make_limb_outline(UPPER_ARM_M, radii)
    layer.draw(arm, style.skin, bevel=0.035)
    layer.draw(
        drawing.make_rect(-0.06, 0.1, 0.06, 0.162), style.shadow, blur=0.015, opacity=0.7, clip=True
    )
    sleeve = [(0.025, -0.046), (0.05, -0.01), (0.051, 0.08), (0.049, 0.15), (0.049, 0.15)]
    layer.draw(drawing.make_symmetric(sleeve) * (width_scale, 1), style.shirt, bevel=0.04)
    layer.draw(drawing.make_rect(-0.06, 0.136, 0.06, 0.149), style.trim, opacity=0.85, clip=True)
    _draw_crease(layer, (-0.04, 0.05), (-0.01, 0.09), (0.03, 0.1))
    layer.add_noise(0.015, (0.008, 0.008))
    layer.fade_alpha(-0.06, -0.02)
    return layer.to_sprite()


def draw_forearm(style: Appearance, px_per_m: float) -> drawing.Sprite:
    """Draw a bare forearm."""
    layer = drawing.Layer((-0.055, -0.05, 0.055, 0.29), px_per_m)
    radii = np.array([0.035, 0.039, 0.031, 0.024]) * style.shoulder_m / 0.178
    layer.draw(_make_limb_outline(FOREARM_M, list(radii)), style.skin, bevel=0.033)
    layer.fade_alpha(-0.035, 0.0)
    return layer.to_sprite()


def draw_hand(style: Appearance, px_per_m: float, *, fist: bool) -> drawing.Sprite:
    """Draw the back of a hand, with its thumb toward -x."""
    layer = drawing.Layer((-0.08, -0.035, 0.06, 0.19), px_per_m)
    fingertips = [(-0.025, 0.15), (-0.008, 0.162), (0.009, 0.154), (0.025, 0.133)]
    for x, length in fingertips:
        tip = (x, 0.066 + length * 0.2) if fist else (x * 1.45, length)
        layer.draw([(x, 0.06), tip], style.skin, width=0.015, bevel=0.009)
    thumb = [(-0.014, 0.022), (-0.042, 0.05), (-0.037, 0.084) if fist else (-0.058, 0.088)]
    layer.draw(drawing.smooth_curve(thumb, closed=False), style.skin, width=0.018, bevel=0.011)
    back = [(0.018, -0.025), (0.024, 0.005), (0.036, 0.04), (0.036, 0.078), (0.012, 0.086)]
    layer.draw(drawing.make_symmetric(back), style.skin, bevel=0.02, blur=0.003)
    layer.fade_alpha(-0.022, 0.008)
    return layer.to_sprite()


def draw_hips(style: Appearance, px_per_m: float) -> drawing.Sprite:
    """Draw the top of the trousers, with the origin midway between the hips."""
    layer = drawing.Layer((-0.19, -0.16, 0.19, 0.14), px_per_m)
    seat = [(0.13, -0.13), (0.16, -0.06), (0.175, 0.04), (0.1, 0.09), (0.02, 0.115)]
    layer.draw(drawing.make_symmetric(seat), style.trousers, bevel=0.06)
    return layer.to_sprite()


def draw_thigh(style: Appearance, px_per_m: float) -> drawing.Sprite:
    """Draw a trouser leg, down to the knee."""
    layer = drawing.Layer((-0.1, -0.09, 0.1, 0.49), px_per_m)
    layer.draw(_make_limb_outline(THIGH_M, [0.08, 0.086, 0.07, 0.056]), style.trousers, bevel=0.06)
    layer.draw([(0.07, 0.0), (0.071, 0.14), (0.044, THIGH_M)], style.trim, width=0.006, clip=True)
    _draw_crease(layer, (-0.06, 0.1), (-0.02, 0.13), (0.03, 0.12))
    layer.add_noise(0.03, (0.008, 0.012))
    layer.fade_alpha(-0.05, 0.05)
    return layer.to_sprite()


def draw_shin(style: Appearance, px_per_m: float) -> drawing.Sprite:
    """Draw a trouser leg from the knee, and a bare ankle."""
    layer = drawing.Layer((-0.08, -0.07, 0.08, 0.46), px_per_m)
    layer.draw(_make_limb_outline(SHIN_M, [0.04, 0.04, 0.034, 0.027]), style.skin, bevel=0.025)
    layer.draw(_make_limb_outline(0.31, [0.056, 0.061, 0.05, 0.038]), style.trousers, bevel=0.05)
    layer.draw([(0.044, 0.0), (0.047, 0.1), (0.028, 0.31)], style.trim, width=0.006, clip=True)
    _draw_crease(layer, (-0.04, 0.04), (0.0, 0.07), (0.03, 0.06))
    layer.add_noise(0.03, (0.008, 0.012))
    layer.fade_alpha(-0.05, 0.01)
    return layer.to_sprite()


def draw_shoe(style: Appearance, px_per_m: float) -> drawing.Sprite:
    """Draw a sneaker, with its toe turned toward +x."""
    layer = drawing.Layer((-0.06, -0.03, 0.12, 0.12), px_per_m)
    upper = np.array([(-0.034, -0.015), (0.036, -0.012), (0.05, 0.025), (0.1, 0.055),
                      (0.095, 0.095), (0.0, 0.09), (-0.046, 0.06)])  # fmt: skip
    layer.draw(drawing.smooth_curve(upper * (1.04, 1) + (0, 0.012)), style.shirt, bevel=0.01)
    layer.draw(drawing.smooth_curve(upper), 0xFAF6EE, bevel=0.03)
    for offset in (0.0, 0.013, 0.026):
        lace = [(offset * 0.8 - 0.004, 0.017 + offset), (offset + 0.026, 0.01 + offset)]
        layer.draw(lace, 0x8A8F9C, width=0.003)
    return layer.to_sprite()


def draw_shadow(px_per_m: float) -> drawing.Sprite:
    """Draw the soft shadow under a foot."""
    layer = drawing.Layer((-0.24, -0.09, 0.24, 0.09), px_per_m)
    layer.draw(drawing.make_ellipse(0, 0, 0.16, 0.03), 0x1E120A, blur=0.06, opacity=0.5)
    return layer.to_sprite()
