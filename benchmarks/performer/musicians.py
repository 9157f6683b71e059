"""Gap filling for real musicians: `python -m benchmarks.performer.musicians`."""

import numpy as np

import segue
from benchmarks.bridges.metrics import compute_gap_distances
from benchmarks.common import WORK_DIRECTORY, find_clip, format_table, read_rgb_frames
from benchmarks.performer.training import ensure_performer, get_spans
from segue.media.video import open_video

CLIP_NAMES = "ukulele_duo_00003491", "singerMP_alap1"
TRAINING_FRACTION, GAP_POSITIONS, GAP_FRAMES = 0.75, (0.8, 0.87, 0.94), 13


def measure_clip(name):
    """Return a table row: the mean distances without and with a performer, and the guided gaps."""
    video = open_video(find_clip(name))
    training_take = f"{video.path}@0-{float(video.duration * TRAINING_FRACTION):.2f}"
    starts = [int(position * len(video)) for position in GAP_POSITIONS]
    gaps = [range(start, start + GAP_FRAMES) for start in starts]
    options = {"span": get_spans(video, gaps), "crf": 8, "overwrite": True}
    variants = {"unguided": None, "guided": ensure_performer(name, [training_take], minutes=2)}
    reports = [
        segue.fill(video.path, WORK_DIRECTORY / f"{name}-{key}.mp4", performer=path, **options)
        for key, path in variants.items()
    ]
    outputs, distances = [open_video(report.output) for report in reports], []
    for gap in gaps:
        results = [read_rgb_frames(output, gap) for output in outputs]
        distances.append(compute_gap_distances(read_rgb_frames(video, gap), results))
    guided_count = sum(bridge.method == "performer" for bridge in reports[1].bridges)
    return name, *np.mean(distances, axis=0), f"{guided_count} of {len(gaps)}"


if __name__ == "__main__":
    headings = ["Clip", "Without", "With", "Gaps by the performer"]
    print(format_table(headings, map(measure_clip, CLIP_NAMES), decimals=3))
