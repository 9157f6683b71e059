"""The run time of `segue sync` with an empty cache, compared with visbeat3. Use an idle machine.

    python -m benchmarks.dance.speed [VISBEAT_PYTHON]

VISBEAT_PYTHON is the interpreter of an environment with visbeat3, numpy 1.23.5, scipy 1.10.1,
librosa 0.9.1 and setuptools below 80.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.common import DATA_DIRECTORY, find_clip
from benchmarks.dance.baselines import print_table
from benchmarks.speed.timing import SEGUE_COMMAND, time_command
from segue.core.times import parse_span
from segue.media.audio import read_mono
from segue.media.video import open_video
from segue.media.wav import write_mono_wav

SMALL_CLIPS = ["stage_popping", "stage_solo_1"]
HD_CLIP = "aist_with_music"


def write_music(path):
    samples = read_mono(
        DATA_DIRECTORY / "music/tutorial_easy.ogg", sample_rate=44100, span=parse_span("2-14")
    )
    write_mono_wav(path, [samples], 44100)


def measure_clip(name, music, visbeat_python):
    clip = find_clip(name).resolve()
    video = open_video(clip)
    segue_s = time_command(
        *SEGUE_COMMAND, "sync", clip, "--music", music, "-o", "out.mp4"
    ).elapsed_s
    description = (
        f"{name}: {float(video.duration):.1f} s, {video.format.height}p{round(video.frame_rate)}"
    )
    cells = [description, segue_s, segue_s / float(video.duration)]
    if visbeat_python is None:
        return [*cells, "", ""]
    script = Path(__file__).with_name("visbeat_baseline.py").resolve()
    visbeat_s = time_command(
        Path(visbeat_python).absolute(), script, clip, music, "out.mp4"
    ).elapsed_s
    return [*cells, visbeat_s, visbeat_s / segue_s]


def main(visbeat_python=None):
    with tempfile.TemporaryDirectory() as directory:
        music = Path(directory) / "music.wav"
        write_music(music)
        rows = [
            *(measure_clip(name, music, visbeat_python) for name in SMALL_CLIPS),
            measure_clip(HD_CLIP, music, None),
        ]
    print_table(["Clip", "Segue, s", "Times its length", "visbeat3, s", "Times faster"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
