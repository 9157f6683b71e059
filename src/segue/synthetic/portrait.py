"""A synthetic portrait image, as an input for `animate`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segue.core.arrays import Array
from segue.core.files import PathLike
from segue.media.image import write_png
from segue.synthetic import drawing
from segue.synthetic.appearance import DANCER, Appearance
from segue.synthetic.head_sprites import draw_face, draw_head

_SIDE_M = 0.46
_HEAD_ORIGIN = np.array([0, 0.005])


@dataclass(frozen=True)
class Portrait:
    """A square image of a head and shoulders, facing the camera."""

    side_px: int = 512
    look: Appearance = DANCER

    def picture(self) -> Array:
        """Render the image: uint8 RGB [side_px, side_px, 3]."""
        style, px_per_m, half = self.look, self.side_px / _SIDE_M, _SIDE_M / 2
        layer = drawing.Layer((-half, -half, half, half), px_per_m)
        layer.draw(drawing.make_rect(-1, -1, 1, 1), 0x3D5F68)
        layer.draw(drawing.make_ellipse(-0.03, -0.04, 0.2), 0x8FB3B0, blur=0.15, opacity=0.8)
        shoulders = [(0.04, 0.14), (0.08, 0.165), (0.2, 0.19), (0.23, 0.4)]
        layer.draw(drawing.make_symmetric(shoulders), style.shirt, bevel=0.04)
        neck = [(0.04, 0.05), (0.04, 0.14), (0.07, 0.17), (0.03, 0.215)]
        layer.draw(drawing.make_symmetric(neck), style.skin, bevel=0.02)
        layer.draw(
            drawing.make_ellipse(0, 0.12, 0.038, 0.022), style.shadow, blur=0.015, opacity=0.6
        )
        canvas = drawing.Canvas(np.zeros((self.side_px, self.side_px, 3), np.uint8), px_per_m)
        canvas.draw_sprite(layer.to_sprite(), np.zeros(2))
        canvas.draw_sprite(draw_head(style, px_per_m), _HEAD_ORIGIN)
        canvas.draw_sprite(draw_face(style, px_per_m, 1), _HEAD_ORIGIN)
        return canvas.pixels

    def write(self, path: PathLike) -> Path:
        """Write the image as a PNG file."""
        write_png(path, self.picture())
        return Path(path)
