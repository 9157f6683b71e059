"""The renderer: streams a plan to a video file."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from math import lcm
from queue import Queue, ShutDown

import numpy as np

from segue.core.files import PathLike
from segue.core.progress import report_progress
from segue.interchange.otio_export import SegmentClip
from segue.interchange.timecode import get_start_timecode_s
from segue.media.codecs import DEFAULT_CRF, get_container_profile
from segue.media.frame import Frame
from segue.media.writer import write_video
from segue.rendering.audio import build_audio_tracks, measure_plan_lead
from segue.rendering.frames import has_synthesized_frames, render_frames
from segue.rendering.subtitles import build_chapters, build_subtitles
from segue.timeline.plan import Plan

SYNTHETIC_FRAMES_COMMENT = "Contains synthetic frames made by Segue."

# Tags are copied from an allowlist, so that a location never is.
_COPIED_TAGS = ("creation_time", "date", "title", "artist", "copyright")
_APPLE_CAPTURE_TIME_TAG = "com.apple.quicktime.creationdate"
_MAX_TIMESCALE = 1_000_000


def render_video(
    plan: Plan, output: PathLike, *, crf: int = DEFAULT_CRF, clips: Sequence[SegmentClip] = ()
) -> list[str]:
    """Write `plan` to `output` atomically, and return warnings about what the file omits.

    Each of `clips` is encoded in the same pass, from the same frames. Raises `SegueError` if a
    source cannot be decoded or a file cannot be written.
    """
    with closing(_render_with_clips(plan, clips, crf)) as frames:
        progress = report_progress(frames, "Rendering", total=plan.frame_count)
        return _write_plan(plan, progress, output, crf, copy_timecode=True)


def _render_with_clips(plan: Plan, clips: Sequence[SegmentClip], crf: int) -> Generator[Frame]:
    clips_by_segment = {clip.segment_index: clip for clip in clips}
    with closing(render_frames(plan.videos, plan.video_segments)) as frames:
        for index, segment in enumerate(plan.video_segments):
            segment_frames, clip = islice(frames, len(segment.times)), clips_by_segment.get(index)
            yield from _tee_to_clip(segment_frames, clip, crf) if clip else segment_frames


def _tee_to_clip(frames: Iterable[Frame], clip: SegmentClip, crf: int) -> Iterator[Frame]:
    """Yield `frames`, and encode them into `clip` on a thread, since each writer pulls frames."""
    queue: Queue[Frame | None] = Queue(maxsize=1)

    def write_clip() -> None:
        pairs = zip(iter(queue.get, None), clip.plan.video_segments[0].times, strict=True)
        retimed = (replace(frame, time=time) for frame, time in pairs)
        try:
            _write_plan(clip.plan, retimed, clip.path, crf, copy_timecode=False)
        finally:
            queue.shutdown(immediate=True)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write_clip)
        try:
            with suppress(ShutDown):  # The writer failed; `result` raises its error.
                for frame in frames:
                    queue.put(frame)
                    yield frame
                queue.put(None)
            writer.result()
        finally:
            queue.shutdown(immediate=True)


def _write_plan(
    plan: Plan, frames: Iterable[Frame], output: PathLike, crf: int, *, copy_timecode: bool
) -> list[str]:
    subtitles, warnings = build_subtitles(plan)
    audio_lead = measure_plan_lead(plan)
    write_video(
        output,
        frames,
        frame_rate=plan.frame_rate,
        time_base=_choose_time_base(plan),
        end=plan.end,
        is_constant_frame_rate=_is_constant_frame_rate(plan),
        audio_streams=build_audio_tracks(plan, get_container_profile(output), audio_lead),
        audio_lead=audio_lead,
        subtitles=subtitles,
        chapters=build_chapters(plan),
        crf=crf,
        metadata=_build_metadata(plan, copy_timecode),
    )
    return warnings


def _choose_time_base(plan: Plan) -> Fraction:
    """Return a time base that is exact for both the first video and the output frame rate."""
    timescale = lcm(plan.videos[0].index.time_base.denominator, plan.frame_rate.numerator)
    return Fraction(1, timescale if timescale <= _MAX_TIMESCALE else 90_000)


def _is_constant_frame_rate(plan: Plan) -> bool:
    times = [*(time for segment in plan.video_segments for time in segment.times), plan.end]
    return np.allclose(np.diff(np.array(times, float)), float(1 / plan.frame_rate), rtol=0.1)


def _build_metadata(plan: Plan, copy_timecode: bool) -> dict[str, str]:
    first = plan.videos[0]
    tags = {name: first.metadata[name] for name in _COPIED_TAGS if name in first.metadata}
    # An iPhone's `creation_time` is when the file was shared or trimmed.
    if _APPLE_CAPTURE_TIME_TAG in first.metadata:
        tags["creation_time"] = first.metadata[_APPLE_CAPTURE_TIME_TAG]
    elif "creation_time" in tags:
        # FFmpeg joins the values of a tag that is stored twice.
        tags["creation_time"] = tags["creation_time"].partition(";")[0]
    if copy_timecode and plan.frame_rate == first.frame_rate and get_start_timecode_s(first):
        tags["timecode"] = first.metadata["timecode"]
    comments = (video.metadata.get("comment", "") for video in plan.videos)
    is_inherited = any(SYNTHETIC_FRAMES_COMMENT in comment for comment in comments)
    if is_inherited or any(map(has_synthesized_frames, plan.video_segments)):
        tags["comment"] = SYNTHETIC_FRAMES_COMMENT
    return tags
