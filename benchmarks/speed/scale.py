"""Run time and memory for inputs of ten times the duration, and for 4K.

    python -m benchmarks.speed.scale [talk|dance|speech|4k]...

Long inputs are looped short clips. It needs the `ffmpeg` program.
"""

import subprocess
import sys

from benchmarks.common import WORK_DIRECTORY, find_clip, format_table
from benchmarks.speed.timing import FFMPEG_COMMAND, time_ffmpeg_encode, time_segue
from segue.media.audio import require_audio_stream
from segue.media.video import open_video
from segue.synthetic import Portrait

CUT_INTERVAL_S = 9


def loop_clip(name, duration_s, *options):
    """Return the path of a cached copy of a clip, looped to `duration_s` with ffmpeg `options`."""
    path = WORK_DIRECTORY / f"{name}-repeated-{duration_s}.mp4"
    if not path.exists():
        source = "-stream_loop", "-1", "-i", find_clip(name), "-t", str(duration_s)
        subprocess.run([*FFMPEG_COMMAND, *source, *(options or ("-c", "copy")), path], check=True)
    return path


def measure_cut():
    """Yield table rows for 3 and 30 minutes of 1080p, and for ffmpeg as the baseline."""
    ffmpeg_s = time_ffmpeg_encode("-i", loop_clip("remotion_take2", 180)).elapsed_s
    yield "ffmpeg, 3 min of 1080p", ffmpeg_s, "", ""
    for duration_s in (180, 1800):
        clip, output = loop_clip("remotion_take2", duration_s), WORK_DIRECTORY / "long.mp4"
        spans = [
            f"--remove={start}-{start + 0.8}" for start in range(4, duration_s, CUT_INTERVAL_S)
        ]
        usage = time_segue("cut", clip, *spans, "-o", output, "--overwrite")
        drift_ms = 1000 * float(require_audio_stream(output).end - open_video(output).duration)
        yield f"cut, {duration_s // 60} min of 1080p, {len(spans)} cuts", *usage, f"{drift_ms:.0f}"
        output.unlink()


def measure_sync():
    """Yield table rows for 30 and 300 s of dance."""
    for duration_s in (30, 300):
        clip = loop_clip("stage_solo_1", duration_s)
        usage = time_segue("sync", clip, "--bpm", 110, "-o", "out.mp4")
        yield f"sync, {duration_s} s of 360p", *usage, ""


def measure_animate():
    """Yield table rows for 30 and 300 s of speech."""
    portrait = Portrait(512).write(WORK_DIRECTORY / "drawn-512.png")
    for duration_s in (30, 300):
        speech = loop_clip("remotion_take1", duration_s, "-vn")
        usage = time_segue("animate", portrait, speech, "-o", "out.mp4")
        yield f"animate, {duration_s} s at 512x512", *usage, ""


def measure_4k():
    """Yield table rows for one cut in 4K, and for ffmpeg as the baseline."""
    clip = loop_clip("remotion_take3", 4, "-vf", "scale=3840:2160,fps=60", "-preset", "ultrafast")
    yield "ffmpeg, 4 s of 4K at 60 frames/s", *time_ffmpeg_encode("-i", clip), ""
    yield "cut, the same, 1 cut", *time_segue("cut", clip, "--remove=1.6-2.2", "-o", "out.mp4"), ""


def main():
    WORK_DIRECTORY.mkdir(exist_ok=True)
    cases = {
        "talk": measure_cut,
        "dance": measure_sync,
        "speech": measure_animate,
        "4k": measure_4k,
    }
    rows = (row for name in sys.argv[1:] or cases for row in cases[name]())
    header = ["Job", "Seconds", "Peak, MB", "Audio past the video's end, ms"]
    print(format_table(header, rows, decimals=0))


if __name__ == "__main__":
    main()
