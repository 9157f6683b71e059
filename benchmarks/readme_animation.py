"""Renders the README's GIF from the demo's join: at full speed, then the edit in slow motion.

python -m benchmarks.readme_animation [--demo DIRECTORY] [-o docs/before-after.gif]
"""

import argparse
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

import segue
from segue.core.files import write_atomically
from segue.media.video import open_video

CROP = np.s_[:320, 130:510]
TIME_BASE = Fraction(1, 100)  # Fixed by the GIF format.
MAX_STATIC_DIFFERENCE = 8  # Smaller differences are compression noise, which inflates the GIF.


def add_label(image, text, color):
    """Return the RGB image below a bar that shows `text`."""
    bar = np.full((36, image.shape[1], 3), color, np.uint8)
    cv2.putText(
        bar, text, (12, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (255, 255, 255), 1, cv2.LINE_AA
    )
    return np.vstack([bar, image])


def iter_timed_images(comparison):
    """Yield each RGB image with its duration in seconds."""
    video = open_video(comparison)
    edit_index = len(video) // 2
    passes = [("", 21, 1), (", slowed", 9, 4)]
    previous = None
    for label_suffix, radius, slowdown in passes:
        for frame in video.iter_frames(range(edit_index - radius, edit_index + radius)):
            hard_cut, bridged = (half[CROP] for half in np.hsplit(frame.to_rgb(), 2))
            left = add_label(hard_cut, f"Hard cut{label_suffix}", (60, 68, 72))
            right = add_label(bridged, f"Segue{label_suffix}", (20, 118, 127))
            image = np.hstack([left, np.full((len(left), 4, 3), 255, np.uint8), right])
            if previous is not None:
                has_changed = cv2.absdiff(image, previous).max(axis=2) > MAX_STATIC_DIFFERENCE
                image = np.where(has_changed[..., None], image, previous)
            previous = image
            yield image, slowdown / video.frame_rate


def write_gif(path, timed_images):
    """Write a GIF with one global palette, so that static regions cost no bytes."""
    frames, time_s = [], 0
    for image, duration_s in timed_images:
        frames.append(av.VideoFrame.from_ndarray(image, "rgb24"))
        frames[-1].pts, frames[-1].time_base = round(time_s / TIME_BASE), TIME_BASE
        time_s += duration_s
    width, height = frames[0].width, frames[0].height
    graph = av.filter.Graph()
    source = graph.add_buffer(width=width, height=height, format="rgb24", time_base=TIME_BASE)
    split, palette = graph.add("split"), graph.add("palettegen", "max_colors=200")
    quantizer, sink = graph.add("paletteuse", "dither=none"), graph.add("buffersink")
    graph.link_nodes(source, split, quantizer, sink)
    split.link_to(palette, 1)
    palette.link_to(quantizer, 0, 1)
    graph.configure()
    for frame in [*frames, None]:
        source.push(frame)
    with (
        write_atomically(path) as temporary_path,
        av.open(str(temporary_path), "w", "gif") as container,
    ):
        stream = container.add_stream(
            "gif", 1 / TIME_BASE, width=width, height=height, pix_fmt="pal8"
        )
        for _ in frames:
            container.mux(stream.encode(sink.pull()))
        container.mux(stream.encode(None))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--demo", type=Path, help="a directory written by segue demo")
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/before-after.gif"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        if options.demo is None:
            segue.demo(directory)
        write_gif(
            options.output, iter_timed_images(Path(options.demo or directory, "join-compare.mp4"))
        )
    print(f"Wrote {options.output}: {options.output.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
