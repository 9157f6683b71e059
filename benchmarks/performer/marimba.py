"""Gap filling for the synthetic marimba player: `python -m benchmarks.performer.marimba`."""

import time
from fractions import Fraction

import numpy as np

from benchmarks.bridges.metrics import compute_gap_distances
from benchmarks.common import WORK_DIRECTORY, format_table
from benchmarks.performer.training import ensure_performer, get_spans
from segue.body.skeleton import BODY
from segue.bridging.planner import plan_bridges
from segue.demos.method_comparison import compare_fill_methods, read_crops
from segue.media.video import open_video
from segue.performer.archive import open_performer
from segue.rendering.frames import render_frames
from segue.synthetic import MarimbaTake
from segue.timeline.edit import Clip, build_edit

TRAINING_SEEDS, TEST_SEEDS = range(20, 28), range(101, 104)
GAPS = [range(start, start + 17) for start in range(40, 400, 70)]
WRISTS = "left_wrist", "right_wrist"


def ensure_take(seed):
    """Return a synthetic take and its video, which is rendered only once."""
    take = MarimbaTake(seed=seed, duration_s=15, size=(480, 480))
    path = WORK_DIRECTORY / f"marimba-{seed}.mp4"
    return take, open_video(path if path.exists() else take.write(path))


def measure_gaps(take, video, performer):
    """Yield each gap's wrist residuals in pixels, its seconds, and whether `performer` was used."""
    edit = build_edit([video], [Clip(0, Fraction(0), video.duration)])
    for gap in GAPS:
        start_s = time.perf_counter()
        plan = plan_bridges(edit, [gap], performer=performer)
        list(render_frames(plan.videos, plan.bridges))
        elapsed_s, (bridge,) = time.perf_counter() - start_s, plan.bridges
        planned = bridge.pose_path[0][:, [BODY.index(joint) for joint in WRISTS], :2]
        expected = [[take.joints(index / 30)[joint] for joint in WRISTS] for index in gap]
        yield planned - expected, elapsed_s, bridge.method == "performer"


def measure_wrist_error(test_takes, performer):
    """Return the mean wrist error in pixels, the median seconds, and the count of guided gaps."""
    results = [result for take in test_takes for result in measure_gaps(*take, performer)]
    residuals, elapsed_s, is_guided = zip(*results, strict=True)
    # The median removes the tracker's constant offset of a few pixels from the true wrist.
    residuals = np.concatenate(residuals)
    error_px = np.linalg.norm(residuals - np.median(residuals, axis=0), axis=2).mean()
    return error_px, np.median(elapsed_s), f"{sum(is_guided)} of {len(is_guided)}"


def measure_image_distances(video, performer):
    """Yield, for each gap, every method's distance from the true frames."""
    gaps, crops = compare_fill_methods(video.path, performer.path, get_spans(video, GAPS))
    length = len(gaps[0])
    for index, gap in enumerate(gaps):
        expected = read_crops(video.path, gap, performer.database.box)
        results = [images[index * length :][:length] for images in crops.values()]
        yield dict(zip(crops, compute_gap_distances(expected, results), strict=True))


def main():
    training_paths = [ensure_take(seed)[1].path for seed in TRAINING_SEEDS]
    performer = open_performer(ensure_performer("marimba", training_paths, minutes=3))
    test_takes = list(map(ensure_take, TEST_SEEDS))
    variants = {
        "Without audio": None,
        "Performer": performer,
        "The predicted path in every gap": performer.force_generation(),
    }
    rows = [(name, *measure_wrist_error(test_takes, variants[name])) for name in variants]
    headings = ["Path", "Wrist error, px", "Seconds per bridge", "Gaps by the performer"]
    print(format_table(headings, rows))
    gaps = [gap for _, video in test_takes for gap in measure_image_distances(video, performer)]
    rows = [(name, np.mean([gap[name] for gap in gaps])) for name in gaps[0]]
    print("", format_table(["Method", "Distance from the truth"], rows, decimals=3), sep="\n")


if __name__ == "__main__":
    main()
