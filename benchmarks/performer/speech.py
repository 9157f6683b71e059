"""Lip error in gaps of GRID's speaker `s1`: `python -m benchmarks.performer.speech PEER_PYTHON`."""

import sys
from fractions import Fraction

import numpy as np

import segue
from benchmarks.bridges.baselines import GAP_BASELINES
from benchmarks.common import DATA_DIRECTORY, WORK_DIRECTORY, format_table, read_rgb_frames
from benchmarks.lips import compute_lip_error, measure_lips
from benchmarks.performer.training import ensure_performer, get_spans
from segue.media.frame import Frame
from segue.media.video import open_video
from segue.media.writer import write_video

TRAINING_CLIPS, TUNING_CLIPS, GAP = slice(220), slice(220, 232), range(30, 43)
METHOD_NAMES = "Flow morph", "No performer", "Performer", "Performer, another sentence's audio"


def write_flow_morph(video, path):
    """Fill `GAP` with the optical flow baseline, and return `path`."""
    images = read_rgb_frames(video)
    images[GAP.start : GAP.stop] = GAP_BASELINES["Flow morph"](images, GAP)
    frames = (Frame.from_rgb(rgb, time=Fraction(index, 25)) for index, rgb in enumerate(images))
    write_video(path, frames, frame_rate=video.frame_rate, crf=8)
    return path


def fill_with_each_method(clip, mismatched_audio, performer):
    """Yield the path of one video for each of `METHOD_NAMES`."""
    video = open_video(clip)
    yield write_flow_morph(video, WORK_DIRECTORY / f"{clip.stem}-flow.mp4")
    variants = {}, {"performer": performer}, {"performer": performer, "audio": mismatched_audio}
    for index, options in enumerate(variants):
        output, spans = WORK_DIRECTORY / f"{clip.stem}-{index}.mp4", get_spans(video, [GAP])
        yield segue.fill(clip, output, span=spans, crf=8, overwrite=True, **options).output


def main(peer_python):
    clips = sorted(DATA_DIRECTORY.glob("grid/s1/*.mp4"))
    performer = ensure_performer("s1", clips[TRAINING_CLIPS], minutes=8)
    test_clips, paths = clips[TUNING_CLIPS.stop :], []
    for index, clip in enumerate(test_clips):
        paths += [clip, *fill_with_each_method(clip, clips[12 * index], performer)]
    openings = np.array([lips.opening[GAP] for lips in measure_lips(paths, peer_python)])
    expected, *results = openings.reshape(len(test_clips), 5, -1).swapaxes(0, 1)
    errors = [compute_lip_error(expected, result) for result in results]
    rows = zip(METHOD_NAMES, errors, np.divide(errors, errors[0]), strict=True)
    headings = [f"{len(test_clips)} gaps", "Lip error", "Over the flow morph's"]
    print(format_table(headings, rows, decimals=3))


if __name__ == "__main__":
    main(sys.argv[1])
