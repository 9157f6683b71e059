"""`fill` against the baselines: `python -m benchmarks.bridges.gaps [SET|CLIP]...`."""

import sys

import numpy as np

import segue
from benchmarks.bridges.baselines import GAP_BASELINES
from benchmarks.bridges.clips import select_clips
from benchmarks.bridges.metrics import compute_gap_distances
from benchmarks.common import WORK_DIRECTORY, format_table, open_reduced_clip, read_rgb_frames
from segue.media.frame import Frame
from segue.media.video import open_video
from segue.media.writer import write_video

GAP_LENGTHS, START_FRACTIONS = (9, 13, 17), (0.3, 0.5, 0.7)
METHODS = [*GAP_BASELINES, "Segue"]


def write_with_black_gap(video, gap, path):
    black = np.zeros((video.format.height, video.format.width, 3), np.uint8)
    frames = (
        Frame.from_rgb(black, frame.format, frame.time) if index in gap else frame
        for index, frame in enumerate(video.iter_frames())
    )
    write_video(path, frames, frame_rate=video.frame_rate, crf=0)


def measure_gaps(name):
    """Yield, for each gap in the clip `name`, every method's distance from the ground truth."""
    video = open_reduced_clip(name)
    images = read_rgb_frames(video)
    source, output = WORK_DIRECTORY / f"{name}-gap.mp4", WORK_DIRECTORY / f"{name}-fill.mp4"
    for length, fraction in zip(GAP_LENGTHS, START_FRACTIONS, strict=True):
        start = int(fraction * len(images))
        gap = range(start, start + length)
        write_with_black_gap(video, gap, source)
        span = video.get_frame_time(gap.start), video.get_frame_time(gap.stop)
        segue.fill(source, output, span=[span], crf=0, overwrite=True)
        results = [fill_gap(images, gap) for fill_gap in GAP_BASELINES.values()]
        results.append(read_rgb_frames(open_video(output), gap))
        distances = compute_gap_distances(images[gap.start : gap.stop], results)
        print(name, length, np.round(distances, 3), file=sys.stderr)
        yield distances


def main():
    names = select_clips(sys.argv[1:])
    means = np.mean([distances for name in names for distances in measure_gaps(name)], axis=0)
    rows = zip(METHODS, means, means / means[METHODS.index("Flow morph")], strict=True)
    print(format_table(["Method", "Mean distance", "Ratio to flow morph"], rows, decimals=3))


if __name__ == "__main__":
    main()
