"""Interpolation error on the Middlebury "other" triplets: `python -m benchmarks.middlebury`.

The error is the mean absolute difference from the ground-truth middle frame, over R, G and B.
"""

import cv2
import numpy as np

from benchmarks.bridges.baselines import dissolve_images, morph_images
from benchmarks.common import DATA_DIRECTORY, format_table
from segue.media.frame import Frame, VideoFormat
from segue.synthesis.synthesizer import synthesize_frame
from segue.timeline.frames import FrameId, FrameSpec, SubframePosition


def interpolate_midpoint(*images):
    # The inputs are RGB, so this format avoids losses from chroma subsampling and rounding.
    format = VideoFormat(
        *images[0].shape[1::-1], bit_depth=10, is_subsampled=False, is_full_range=True
    )
    frames = {FrameId(0, index): Frame.from_rgb(rgb, format) for index, rgb in enumerate(images)}
    return synthesize_frame(FrameSpec(*map(SubframePosition, frames), 0.5), frames).to_rgb()


METHODS = {
    "Plain average": lambda first, second: dissolve_images(first, second, 0.5),
    "Flow morph": lambda first, second: morph_images(first, second, 0.5),
    "Segue": interpolate_midpoint,
}


def main():
    errors = {name: [] for name in METHODS}
    for path in sorted((DATA_DIRECTORY / "middlebury").glob("*_frame10i11.*")):
        first, second, expected = (
            cv2.imread(str(path).replace("frame10i11", name), cv2.IMREAD_COLOR_RGB)
            for name in ("frame10", "frame11", "frame10i11")
        )
        for name, method in METHODS.items():
            errors[name].append(np.abs(method(first, second) - expected.astype(float)).mean())
    rows = [(name, np.mean(values)) for name, values in errors.items()]
    print(format_table(["Method", "Error"], rows))


if __name__ == "__main__":
    main()
