"""`cut` and baselines: `python -m benchmarks.bridges.cuts [--reuse-removed] [SET|CLIP]...`."""

import sys
from dataclasses import astuple

import numpy as np
from scipy.stats import spearmanr

import segue
from benchmarks.bridges.baselines import CUT_BASELINES
from benchmarks.bridges.clips import select_clips
from benchmarks.bridges.metrics import SCORED_FRAMES, CutScorer
from benchmarks.common import WORK_DIRECTORY, format_table, open_reduced_clip, read_rgb_frames
from segue.media.video import open_video

REMOVED_FRACTIONS = ((0.22, 0.51), (0.43, 0.83))
BASELINE = "Moving flow morph"


def measure_cuts(name, reuse_removed):
    """Yield, for each cut in the clip `name`, every method's scores and Segue's report entry."""
    video = open_reduced_clip(name)
    images, output = read_rgb_frames(video), WORK_DIRECTORY / f"{name}-cut.mp4"
    for start, end in REMOVED_FRACTIONS:
        removed = range(int(start * len(images)), int(end * len(images)))
        scorer = CutScorer(images, removed)
        scores = {
            method: scorer.score_images(render(images, removed))
            for method, render in CUT_BASELINES.items()
        }
        span = video.get_frame_time(removed.start), video.get_frame_time(removed.stop)
        (bridge,) = segue.cut(
            video.path, output, remove=[span], reuse_removed=reuse_removed, crf=0, overwrite=True
        ).bridges
        indices = range(removed.start - SCORED_FRAMES // 2, removed.start + SCORED_FRAMES // 2)
        scores["Segue"] = scorer.score_images(read_rgb_frames(open_video(output), indices))
        rounded = (np.round(astuple(scores[method]), 2) for method in ("Segue", BASELINE))
        print(name, start, bridge.method, bridge.confidence, *rounded, file=sys.stderr)
        yield scores, bridge


def main():
    names = select_clips([argument for argument in sys.argv[1:] if argument != "--reuse-removed"])
    cuts = [cut for name in names for cut in measure_cuts(name, "--reuse-removed" in sys.argv)]
    medians = [
        (method, *np.median([astuple(scores[method]) for scores, _ in cuts], axis=0))
        for method in cuts[0][0]
    ]
    print(
        format_table(
            ["Medians", "Ghosting", "Ghosting, full bank", "Frame delta", "Motion ratio"], medians
        )
    )
    bridged = [(scores, bridge) for scores, bridge in cuts if bridge.method != "cut"]
    smooth = [scores for scores, _ in bridged if scores["Segue"].is_smooth(scores[BASELINE])]
    print(f"\nSmooth: {len(smooth)} of {len(cuts)}; hard cuts: {len(cuts) - len(bridged)}\n")
    excesses = [
        (method, *np.mean([astuple(scores[method])[:2] for scores in smooth], axis=0) - 1)
        for method in (BASELINE, "Segue")
    ]
    print(
        format_table(["Mean of smooth cuts", "Ghosting excess", "Full bank"], excesses, decimals=3)
    )
    uncertainties = [-bridge.confidence for _, bridge in bridged]
    ghosting = np.array([astuple(scores["Segue"])[:2] for scores, _ in bridged])
    ranks = [spearmanr(uncertainties, column).statistic for column in ghosting.T]
    print(f"\nSpearman of uncertainty and ghost: {ranks[0]:.2f} (full bank: {ranks[1]:.2f})")


if __name__ == "__main__":
    main()
