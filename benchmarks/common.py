"""Shared benchmark helpers: locating real clips, caching reduced copies, formatting tables."""

import os
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from segue.media.audio import AudioReader, list_audio_streams
from segue.media.video import open_video
from segue.media.writer import RawAudio, write_video

ROOT = Path(__file__).parents[1]
DATA_DIRECTORY = Path(os.environ.get("SEGUE_DATA") or ROOT.parent / "shared" / "data")
WORK_DIRECTORY = ROOT / "benchmarks" / "work"


def find_clip(name):
    """Return the path of `name`.mp4 in a subdirectory of `DATA_DIRECTORY`."""
    return next(DATA_DIRECTORY.glob(f"*/{name}.mp4"))


def open_reduced_clip(name):
    """Open a near-lossless copy of a clip's first 10 s, with a short side of at most 540 px."""
    path = WORK_DIRECTORY / f"{name}.mp4"
    if not path.exists():
        WORK_DIRECTORY.mkdir(exist_ok=True)
        video = open_video(find_clip(name))
        scale = min(1, 540 / min(video.format.size))
        width, height = (2 * round(side * scale / 2) for side in video.format.size)
        matrix = video.format.effective_matrix
        format = replace(video.format, width=width, height=height, matrix=matrix)
        frame_count = video.find_frame_index(Fraction(10))
        audio = []
        for stream in list_audio_streams(video):
            sample_count = round(video.get_frame_time(frame_count) * stream.format.sample_rate)
            with closing(AudioReader(stream, stream.format)) as reader:
                audio.append(RawAudio(stream.format, [reader.read_samples(0, sample_count)]))
        frames = video.conform_to_format(format).iter_frames(range(frame_count))
        write_video(path, frames, frame_rate=video.frame_rate, audio_streams=audio, crf=8)
    return open_video(path)


def read_rgb_frames(video, frame_indices=None):
    """Return `frame_indices` (default: all) as a list of uint8 [H, W, 3]."""
    return [frame.to_rgb() for frame in video.iter_frames(frame_indices)]


def format_table(header, rows, decimals=2):
    """Return a Markdown table, with floats rounded to `decimals`."""
    lines = (
        [str(cell) if isinstance(cell, str | int) else f"{cell:.{decimals}f}" for cell in row]
        for row in [header, ["---"] * len(header), *rows]
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
