"""Background images of the performers' rooms, which fill a frame of any aspect ratio."""

from functools import lru_cache

import numpy as np

from segue.core.arrays import Array
from segue.synthetic.drawing import Layer, make_ellipse, make_rect, smooth_curve

_FAR_M = 12.0


@lru_cache(maxsize=4)
def render_music_room(size: tuple[int, int], px_per_m: float) -> Array:
    """Render a slatted wall, a poster, a lamp and a plant: uint8 RGB [H, W, 3], cached."""
    layer = _draw_wall(size, px_per_m, 0xE6D3B8)
    layer.draw(make_rect(-_FAR_M, -_FAR_M, -0.72, 1.0), 0x3F2B20)
    for x in np.arange(-0.72, -size[0] / px_per_m / 2, -0.062):
        layer.draw(make_rect(x - 0.044, -_FAR_M, x, 1.0), 0xB07E52, bevel=0.01)
    _draw_poster(layer, 0.66, -0.33)
    _draw_floor(layer, 1.0)
    _draw_lamp(layer, -0.92, -0.36)
    _draw_plant(layer, 1.1, 1.08, height=1.3)
    layer.draw(make_ellipse(0.13, 0.15, 0.27, 0.55), 0x3A2414, blur=0.2, opacity=0.2)
    return _apply_vignette(layer)


@lru_cache(maxsize=4)
def render_dance_studio(size: tuple[int, int], px_per_m: float) -> Array:
    """Render windows, a barre and a sunlit wooden floor: uint8 RGB [H, W, 3], cached."""
    layer = _draw_wall(size, px_per_m, 0xDDE0D6)
    _draw_floor(layer, 0.62)
    for x in (-1.35, 1.35):
        _draw_window(layer, x, -0.45)
        sunlight = [(x - 0.25, 0.72), (x + 0.35, 0.72), (x + 0.8, 1.06), (x + 0.05, 1.06)]
        layer.draw(sunlight, 0xFFF0CC, blur=0.04, opacity=0.22)
    layer.draw(make_rect(-_FAR_M, 0.17, _FAR_M, 0.2), 0x000000, blur=0.03, opacity=0.15)
    for x in (-1.85, -0.85, 0.85, 1.85):
        layer.draw(make_rect(x - 0.01, 0.12, x + 0.01, 0.23), 0x5C5F63, bevel=0.008)
    layer.draw(make_rect(-_FAR_M, 0.105, _FAR_M, 0.14), 0xC39562, bevel=0.02)
    _draw_plant(layer, -1.62, 0.76, height=0.95)
    return _apply_vignette(layer)


def _draw_wall(size: tuple[int, int], px_per_m: float, color: int) -> Layer:
    x, y = np.divide(size, 2 * px_per_m)
    layer = Layer((-x, -y, x, y), px_per_m)
    layer.draw(make_rect(-2 * x, -2 * y, 2 * x, 2 * y), color)
    layer.add_noise(0.008, (0.09, 0.09))
    return layer


def _apply_vignette(layer: Layer) -> Array:
    layer.add_noise(0.012, (0.009, 0.009))
    pixels = layer.to_sprite().pixels[..., :3]
    y, x = (np.linspace(-1, 1, length, dtype=np.float32) for length in pixels.shape[:2])
    vignette = 1 - 0.13 * (x + 0.2) ** 2 - 0.05 * y[:, None] ** 2
    return (pixels * vignette[..., None]).astype(np.uint8)


def _draw_floor(layer: Layer, top: float) -> None:
    layer.draw(make_rect(-_FAR_M, top, _FAR_M, _FAR_M), 0xBE9262)
    opacities = np.random.default_rng(0).uniform(0, 0.16, 40)
    y = top
    for row, opacity in enumerate(opacities):
        depth = 0.04 + 0.012 * row
        layer.draw(make_rect(-_FAR_M, y, _FAR_M, y + depth), 0x5C3618, opacity=opacity)
        layer.draw([(-_FAR_M, y), (_FAR_M, y)], 0x5C3618, width=0.003, opacity=0.35)
        for x in np.arange(-4, 4, 1.1) + 7 * opacity:
            layer.draw([(x, y), (x + x * depth / 2, y + depth)], 0x5C3618, width=0.003, opacity=0.3)
        y += depth
    layer.draw(make_rect(-_FAR_M, top - 0.07, _FAR_M, top), 0xF3F0E8, bevel=0.008)


def _draw_window(layer: Layer, x: float, y: float) -> None:
    layer.draw(make_rect(x - 0.36, y - 0.5, x + 0.36, y + 0.45), 0xFAF9F4, bevel=0.015)
    for left in (x - 0.32, x + 0.012):
        for row, sky in enumerate((0xA9CDE4, 0xC2DCE8, 0xDDE9E4)):
            top = y - 0.46 + 0.296 * row
            layer.draw(make_rect(left, top, left + 0.308, top + 0.274), sky, bevel=0.008)


def _draw_poster(layer: Layer, x: float, y: float) -> None:
    frame = make_rect(x - 0.16, y - 0.2, x + 0.16, y + 0.2)
    layer.draw(frame + 0.012, 0x000000, blur=0.02, opacity=0.25)
    layer.draw(frame, 0x3B2C24, bevel=0.006)
    layer.draw(make_rect(x - 0.148, y - 0.188, x + 0.148, y + 0.188), 0xF7F1E4)
    layer.draw(make_ellipse(x + 0.03, y - 0.065, 0.07), 0xE2744A)
    for row, color in enumerate((0xDDB25C, 0x5E9C94, 0x28505E)):
        hill_y = y + 0.01 + 0.045 * row
        amplitude = 0.06 * (-1) ** row
        xs = x - 0.115, x - 0.04, x + 0.04, x + 0.115
        ys = hill_y, hill_y - amplitude, hill_y + amplitude, hill_y
        hill = smooth_curve(np.column_stack([xs, ys]), closed=False)
        layer.draw([*hill, (x + 0.115, y + 0.155), (x - 0.115, y + 0.155)], color)


def _draw_lamp(layer: Layer, x: float, y: float) -> None:
    layer.draw(make_ellipse(x, y + 0.1, 0.17, 0.19), 0xFFD999, blur=0.22, opacity=0.5)
    layer.draw([(x, -_FAR_M), (x, y)], 0x1E1A18, width=0.006)
    layer.draw(make_ellipse(x, y + 0.005, 0.035), 0xFFF6DC, blur=0.006)
    lampshade = [(-0.125, 0), (-0.125, 0), (-0.1, -0.13), (0.1, -0.13), (0.125, 0), (0.125, 0)]
    layer.draw(smooth_curve(np.add(lampshade, (x, y))), 0x27484C, bevel=0.05)


def _draw_plant(layer: Layer, x: float, floor_y: float, *, height: float) -> None:
    rng = np.random.default_rng(3)
    root = np.array([x, floor_y - 0.2])
    leaf = smooth_curve(
        [(0, 0), (0.07, 0.06), (0.05, 0.16), (0, 0.23), (0, 0.23), (-0.05, 0.16), (-0.07, 0.06)]
    )
    for index, stem_height in enumerate(np.linspace(height - 0.3, 0.15, 15)):
        angle = (-1) ** index * rng.uniform(0.2, 0.6) * (1 + index / 9)
        direction = np.array([np.sin(angle), -np.cos(angle)])
        base = np.add(root, (0.07 * direction[0], -stem_height))
        stem = smooth_curve(np.array([root, root - (0, stem_height * 0.8), base]), closed=False)
        layer.draw(stem, 0x39552F, width=0.006)
        outline = base + leaf @ [(-direction[1], direction[0]), direction]
        layer.draw(outline, (0x3F7449, 0x55894F, 0x2F6044)[index % 3], bevel=0.03)
        layer.draw([base, base + 0.17 * direction], 0xA9C98A, width=0.002, opacity=0.5)
    layer.draw(make_ellipse(x + 0.04, floor_y, 0.14, 0.02), 0x000000, blur=0.03, opacity=0.3)
    pot = [(-0.12, -0.22), (0.12, -0.22), (0.09, 0), (-0.09, 0)]
    layer.draw(np.add(pot, (x, floor_y)), 0xC4714B, bevel=0.06)
