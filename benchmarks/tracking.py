"""Compare `segue track` with MediaPipe 0.10.21 on 30 s clips: speed and arm joint distance.

    python -m venv peer && peer/bin/pip install mediapipe==0.10.21
    python -m benchmarks.tracking --peer-python peer/bin/python

Segue is timed end to end with an empty cache. MediaPipe is timed both end to end and on inference
only, excluding startup and decoding.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from benchmarks.common import WORK_DIRECTORY, find_clip
from benchmarks.speed.timing import SEGUE_COMMAND, time_command
from segue.body.skeleton import get_body_indices
from segue.media.video import open_video
from segue.media.writer import write_video

CLIP_S = 30
CLIPS = {
    "studio_bluescreen": ["studio_bluescreen"],
    "accordion_tv": ["accordion_tv"],
    "remotion_takes": [f"remotion_take{number}" for number in range(1, 5)],
}
ARMS = get_body_indices("shoulder", "elbow", "wrist")
COLUMNS = [
    *("Clip", "Size", "Segue, frames/s", "MediaPipe, frames/s", "Ratio"),
    *("MediaPipe's model alone, frames/s", "Ratio"),
    *("Arms apart, median", "90th percentile", "Frames tracked (MediaPipe)"),
]


def open_clip(name):
    """Open the first `CLIP_S` of the clip's concatenated sources, at their original size."""
    path = WORK_DIRECTORY / f"{name}-{CLIP_S}s.mp4"
    if not path.exists():
        WORK_DIRECTORY.mkdir(exist_ok=True)
        videos = [open_video(find_clip(source)) for source in CLIPS.get(name, [name])]
        frame_rate = videos[0].frame_rate
        frames = chain.from_iterable(video.iter_frames() for video in videos)
        retimed = (replace(frame, time=index / frame_rate) for index, frame in enumerate(frames))
        write_video(path, islice(retimed, round(CLIP_S * frame_rate)), frame_rate=frame_rate)
    return open_video(path)


def measure_clip(name, peer_python):
    video = open_clip(name)
    with tempfile.TemporaryDirectory() as directory:
        segue_path, peer_path = Path(directory, "segue.npz"), Path(directory, "peer.npz")
        segue_command = *SEGUE_COMMAND, "track", video.path, "-o", segue_path
        peer_command = (
            Path(peer_python).absolute(),
            Path(__file__).with_name("tracking_reference.py"),
            video.path,
            peer_path,
        )
        segue_fps = len(video) / time_command(*segue_command).elapsed_s
        peer_fps = len(video) / time_command(*peer_command).elapsed_s
        track, peer = dict(np.load(segue_path)), dict(np.load(peer_path))
    # Compare every arm joint that MediaPipe marks visible, regardless of Segue's confidence.
    arms = peer["joints"][:, ARMS]
    distances = np.linalg.norm(track["keypoints"][:, ARMS] - arms[..., :2], axis=2)
    median, p90 = np.percentile(distances[arms[..., 2] > 0.5] / video.format.height, [50, 90])
    tracked_fractions = [
        values.any(axis=1).mean() for values in (track["confidence"], peer["joints"][..., 2])
    ]
    return [
        *(name, "{}x{}".format(*video.format.size), f"{segue_fps:.0f}"),
        *(f"{peer_fps:.0f}", f"{segue_fps / peer_fps:.2f}"),
        *(f"{peer['model_rate']:.0f}", f"{segue_fps / peer['model_rate']:.2f}"),
        *(f"{median:.2%}", f"{p90:.2%}", "{:.0%} ({:.0%})".format(*tracked_fractions)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer-python", required=True, help="a Python with mediapipe 0.10.21")
    parser.add_argument("clips", nargs="*", default=list(CLIPS), help="names of other clips")
    arguments = parser.parse_args()
    print("| " + " | ".join(COLUMNS) + " |\n" + "| --- " * len(COLUMNS) + "|")
    for name in arguments.clips:
        print("| " + " | ".join(measure_clip(name, arguments.peer_python)) + " |", flush=True)


if __name__ == "__main__":
    main()
