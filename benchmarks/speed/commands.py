"""Speed of join, frame synthesis and animate, with ffmpeg as the baseline.

python -m benchmarks.speed.commands
"""

import time
from fractions import Fraction

from benchmarks.common import WORK_DIRECTORY, find_clip, format_table, read_rgb_frames
from benchmarks.speed.timing import FFMPEG_COMMAND, time_command, time_ffmpeg_encode, time_segue
from segue.bridging.planner import plan_bridges
from segue.media.image import write_png
from segue.media.video import open_video
from segue.rendering.frames import render_frames
from segue.timeline.edit import Clip, build_edit

TAKE_PAIRS = ("remotion_take1", "remotion_take4"), ("remotion_take2", "remotion_take3")
MINTERPOLATE = "minterpolate=fps={}:mi_mode=mci:mc_mode=aobmc:me_mode=bidir:vsbmc=1"


def measure_join(names):
    """Return a table row that compares `segue join` with ffmpeg's concat filter."""
    takes = list(map(find_clip, names))
    usage = time_segue("join", *takes, "-o", "out.mp4")
    inputs = "-i", takes[0], "-i", takes[1], "-filter_complex", "concat=n=2:v=1:a=1"
    ffmpeg_s = time_ffmpeg_encode(*inputs).elapsed_s
    return " + ".join(names), usage.elapsed_s, ffmpeg_s, usage.elapsed_s / ffmpeg_s, usage.peak_mb


def measure_synthesis(name):
    """Return a table row of seconds per frame. Planning includes tracking; none has encoding."""
    video = open_video(find_clip(name))
    cut_start, cut_end = video.get_frame_time(60), video.get_frame_time(120)
    edit = build_edit([video], [Clip(0, Fraction(0), cut_start), Clip(0, cut_end, video.duration)])
    planning_start_s = time.perf_counter()
    plan = plan_bridges(edit, edit.cuts)
    synthesis_start_s = time.perf_counter()
    frame_count = len(list(render_frames(plan.videos, plan.bridges)))
    end_s = time.perf_counter()
    synthesis_s, total_s = end_s - synthesis_start_s, end_s - planning_start_s
    filters = f"trim=end_frame=15,{MINTERPOLATE.format(2 * video.frame_rate)}"
    options = "-i", video.path, "-vf", filters, "-an", "-f", "null", "-"
    usage = time_command(*FFMPEG_COMMAND, *options)
    return name, synthesis_s / frame_count, total_s / frame_count, usage.elapsed_s / 13


def measure_animate(speech_path):
    """Return a table row for animating a 512x512 portrait."""
    portrait_path = WORK_DIRECTORY / "portrait-512.png"
    (rgb,) = read_rgb_frames(open_video(find_clip("remotion_take1")), [0])
    write_png(portrait_path, rgb[60:572, 760:1272])
    elapsed_s = time_segue("animate", portrait_path, speech_path, "-o", "out.mp4").elapsed_s
    duration_s = float(open_video(speech_path).duration)
    return f"{duration_s:.0f} s", elapsed_s, 25 * duration_s / elapsed_s


def main():
    WORK_DIRECTORY.mkdir(exist_ok=True)
    header = ["Takes", "Segue, s", "ffmpeg, s", "Ratio", "Peak, MB"]
    print(format_table(header, map(measure_join, TAKE_PAIRS)), "\n")
    header = ["Clip", "Synthesis, s per frame", "With planning", "minterpolate"]
    print(format_table(header, map(measure_synthesis, ("remotion_take2", "remotion_take4"))), "\n")
    header = ["Speech", "Seconds", "Frames/s"]
    print(format_table(header, [measure_animate(find_clip("remotion_take2"))]))
    print(f"\n--help: {min(time_segue('--help').elapsed_s for _ in range(5)):.2f} s")


if __name__ == "__main__":
    main()
