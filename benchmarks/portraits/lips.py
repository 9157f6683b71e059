"""`animate` against real speech: `python -m benchmarks.portraits.lips PEER_PYTHON [MODEL]`.

Each clip's frame with the smallest lip gap is animated with the clip's audio.
"""

import sys
from contextlib import suppress

import cv2
import numpy as np

import segue
from benchmarks.common import (
    DATA_DIRECTORY,
    WORK_DIRECTORY,
    format_table,
    open_reduced_clip,
    read_rgb_frames,
)
from benchmarks.lips import measure_lips
from benchmarks.portraits.splits import HELD_OUT_GRID, TUNING_SPEAKERS
from segue.media.video import open_video
from segue.portrait.training.utterances import sample_frame_indices

LAGS = range(-3, 4)


def compute_ssim(first, second):
    """Return Wang's SSIM of two RGB images, in grayscale, with the standard Gaussian window."""
    x, y = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) for rgb in (first, second))
    mx, my, xx, yy, xy = (cv2.GaussianBlur(v, (11, 11), 1.5) for v in (x, y, x * x, y * y, x * y))
    luminance = (2 * mx * my + 6.5) / (mx**2 + my**2 + 6.5)
    return np.mean(luminance * (2 * (xy - mx * my) + 58.5) / (xx + yy - mx**2 - my**2 + 58.5))


def compute_psnr(first, second):
    return min(cv2.PSNR(first, second), 50)


def compute_landmark_distance(expected, actual):
    """Return the mean distance in pixels, after centering each mouth's landmarks."""
    centered = (points - points.mean(axis=-2, keepdims=True) for points in (expected, actual))
    return np.nanmean(np.linalg.norm(np.subtract(*centered), axis=-1))


def animate_clips(clips, peer_python, model):
    """Yield each clip's video, lip measurements, portrait frame index and output path."""
    for clip, lips in zip(clips, measure_lips(clips, peer_python), strict=True):
        video, stem = open_video(clip), WORK_DIRECTORY / f"animate-{clip.parent.name}-{clip.stem}"
        portrait, output = f"{stem}.png", f"{stem}.mp4"
        for index in np.argsort(lips.opening).tolist():
            cv2.imwrite(portrait, read_rgb_frames(video, [index])[0][..., ::-1])
            with suppress(segue.SegueError):  # The face is in profile in this frame.
                segue.animate(portrait, clip, output, still=True, model=model, overwrite=True)
                yield video, lips, index, output
                break


def score_clip(video, source_lips, portrait_index, output, output_lips):
    """Return one row of the table, for the animation and for a static portrait."""
    indices = sample_frame_indices(video)[: len(output_lips.opening)]
    expected, actual = source_lips.opening[indices], output_lips.opening[: len(indices)]
    is_valid = np.isfinite(expected + actual)
    expected, actual = expected[is_valid], actual[is_valid]
    correlations = [np.corrcoef(expected, np.roll(actual, lag))[0, 1] for lag in LAGS]
    source_frames = read_rgb_frames(video, indices[::5].tolist())
    static_frames = read_rgb_frames(video, [portrait_index]) * len(source_frames)
    image_scores = [
        np.mean(list(map(metric, source_frames, frames, strict=False)))
        for frames in (read_rgb_frames(open_video(output))[::5], static_frames)
        for metric in (compute_ssim, compute_psnr)
    ]
    distances = [
        compute_landmark_distance(source_lips.landmarks[indices], points)
        for points in (output_lips.landmarks[: len(indices)], source_lips.landmarks[portrait_index])
    ]
    lip_scores = correlations[LAGS.index(0)], np.ptp(actual) / np.ptp(expected), max(correlations)
    return *lip_scores, 40 * LAGS[np.argmax(correlations)], *image_scores, *distances


def main(peer_python, model=None):
    WORK_DIRECTORY.mkdir(exist_ok=True)
    header = ["Correlation", "Range ratio", "At the best lag", "Lag, ms", "SSIM", "PSNR"]
    header += ["Static SSIM", "Static PSNR", "Landmark distance", "Static distance"]
    grid_clips = [
        clip for name in HELD_OUT_GRID for clip in sorted(DATA_DIRECTORY.glob(f"grid/{name}/*.mp4"))
    ]
    names = sorted(clip.stem for clip in DATA_DIRECTORY.glob("speakers/*.mp4"))
    clips = grid_clips + [open_reduced_clip(name).path for name in names]
    runs = list(animate_clips(clips, peer_python, model))
    output_lips = measure_lips([output for *_, output in runs], peer_python)
    scores = np.array([score_clip(*run, lips) for run, lips in zip(runs, output_lips, strict=True)])
    speakers = np.array([clip.parent.name for clip in grid_clips] + names)
    groups = {name: speakers == name for name in (*HELD_OUT_GRID, *names)}
    groups["GRID, held out"] = np.isin(speakers, HELD_OUT_GRID)
    groups["Speakers, held out"] = np.isin(speakers, names) & ~np.isin(speakers, TUNING_SPEAKERS)
    rows = [(name, *scores[mask].mean(axis=0)) for name, mask in groups.items()]
    print(format_table(["Clips", *header], rows, decimals=3))


if __name__ == "__main__":
    main(*sys.argv[1:])
