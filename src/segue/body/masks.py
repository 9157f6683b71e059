"""Person segmentation masks, stored at the model's resolution to save memory."""

from dataclasses import dataclass

import cv2
import numpy as np

from segue.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Mask:
    """A uint8 `crop` [S, S], and the `affine` [2, 3] from its pixels to normalized coordinates."""

    crop: Array
    affine: Array

    def warp_to_image(self, size: tuple[int, int]) -> Array:
        """Return float32 [H, W] (0-1) covering the entire image at `size` (width, height)."""
        affine = self.affine * np.array(size)[:, None]
        affine[:, 2] -= 0.5
        return cv2.warpAffine(self.crop * np.float32(1 / 255), affine, size)
