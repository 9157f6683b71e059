"""`segue beats`: detect the motion beats of a dance."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.jobs import options as opt
from segue.jobs.call import JobCall, OutputPath
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Option, Output
from segue.media.codecs import DEFAULT_CRF
from segue.media.suffixes import VIDEO_SUFFIXES

if TYPE_CHECKING:
    from segue.reports.dance import BeatsReport

_NON_TEXT_SUFFIXES = {*VIDEO_SUFFIXES, ".json", ".html", ".svg", ".png", ".npz"}


def _resolve_output(call: JobCall, path: Path | None) -> list[OutputPath]:
    def check_suffix() -> None:
        if path and path.suffix.lower() in _NON_TEXT_SUFFIXES:
            raise SegueError(
                f"Beats are plain text, so {path} is the wrong name. End it in .txt or .csv; for "
                "more, add --preview, --plot or --report."
            )

    return [OutputPath(path, check_suffix)] if path else []


@define_job
def beats(
    video: opt.DanceInput,
    output: Annotated[
        PathLike,
        Output(
            "The text file to write: one time per line, in the video's seconds.",
            resolve=_resolve_output,
        ),
    ],
    *,
    plot: Annotated[
        PathLike | None, Output("Also write an .svg chart.", suffixes=(".svg",))
    ] = None,
    preview: Annotated[
        opt.OptionalVideoOutput, "Also write a video with a click and a flash on each beat."
    ] = None,
    span: opt.DanceSpan = None,
    person: opt.Dancer = None,
    fps: Annotated[
        float | None, Option("The frame rate of keypoints without timestamps.", panel="Dance")
    ] = None,
    model: opt.BeatModelInput = None,
    audio_track: Annotated[
        opt.AudioTrack, "The preview's audio track, from 1, if not the default."
    ] = None,
    report: opt.ReportOutput = None,
    crf: opt.Crf = DEFAULT_CRF,
    overwrite: opt.Overwrite = False,
) -> JobResult[BeatsReport]:
    """Find a dancer's beats from the motion alone.

    Edit the file if you like, and give it to sync --motion-beats.

    Example: segue beats dance.mp4 -o beats.txt --preview clicks.mp4
    """
    from segue.dance.beat_files import write_beats
    from segue.dance.click_preview import write_click_preview
    from segue.dance.source import DanceSource
    from segue.media.audio import check_audio_track
    from segue.reports.dance import BeatsReport
    from segue.reports.writers import write_page

    dance = DanceSource(video, span=span, person=person, model=model, fps=fps)
    if preview is not None and dance.video is None:
        raise SegueError(f"{video} contains keypoints, and no video to preview. Give the video.")
    check_audio_track(audio_track, filter(None, [dance.video]))
    inputs = [str(path) for path in (video, model) if path is not None]
    result = BeatsReport.from_dance(dance, inputs, str(output))
    if preview is not None and dance.video is not None:
        source = replace(dance.video, audio_track=audio_track)
        write_click_preview(preview, source, dance.frame_indices, result.motion_beats, crf=crf)
    write_beats(output, result.motion_beats)
    if plot is not None:
        write_page(plot, "beats.svg", report=result)
    return JobResult(result)
