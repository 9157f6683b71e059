"""`segue cut`: remove spans from a video, and hide each jump."""

import os
from collections.abc import Iterable
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, overload

from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.core.times import SpanLike, parse_spans
from segue.jobs import options as opt
from segue.jobs.call import JobCall, OutputPath
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Input, Option, Output
from segue.media.codecs import DEFAULT_CRF

if TYPE_CHECKING:
    from segue.reports.models import BridgeReport, RemovalReport


def _resolve_output(call: JobCall, output: Path | None) -> list[OutputPath]:
    if not call.get_value("dry_run"):
        return opt.resolve_video(call, output)
    list_path = _choose_list_path(call.get_value("video"), output)

    def check_implied_path() -> None:
        if output not in (None, list_path) and os.path.lexists(list_path):
            raise SegueError(
                f"The dry run would write {list_path}, which exists. Name the list itself with -o; "
                "to replace that one, also add --overwrite."
            )

    return [OutputPath(list_path, check_implied_path)]


# The overloads only select the report type. The options are declared below them.
@overload
def cut(
    video: PathLike, output: PathLike, *, dry_run: Literal[False] = False, **options: Any
) -> BridgeReport: ...
@overload
def cut(
    video: PathLike, output: PathLike | None = None, *, dry_run: Literal[True], **options: Any
) -> RemovalReport: ...
@overload
def cut(
    video: PathLike, output: PathLike | None = None, *, dry_run: bool, **options: Any
) -> BridgeReport | RemovalReport: ...
@define_job  # type: ignore[misc]
def cut(
    video: opt.VideoInput,
    output: Annotated[
        PathLike | None,
        Output(
            "The video to write; with --dry-run, the list, by default NAME-cuts.csv.",
            resolve=_resolve_output,
        ),
    ] = None,
    *,
    remove: Annotated[
        SpanLike | Iterable[SpanLike],
        Option("A span to remove, such as 12-14.5.", syntax="span", is_repeatable=True),
    ] = (),
    edits: Annotated[
        PathLike | None, Input("An .otio or .edl to follow, or a CSV or labels to remove.")
    ] = None,
    source_name: Annotated[
        str | None, Option("The file, path or reel that is this video in the timeline.", "NAME")
    ] = None,
    silences: Annotated[bool, Option("Shorten the pauses.")] = False,
    min_pause: Annotated[
        float | None,
        Option(
            "The shortest pause to shorten (0.6).",
            "SECONDS",
            bounds=(0, inf),
            is_minimum_exclusive=True,
        ),
    ] = None,
    keep_pause: Annotated[
        float | None, Option("How much of each pause stays (0.25).", "SECONDS", bounds=(0, inf))
    ] = None,
    dry_run: Annotated[
        bool, Option("Only write the spans, as a list to edit for --edits.")
    ] = False,
    slack: opt.Slack = 0.0,
    frames: opt.BridgeFrames = None,
    performer: opt.PerformerInput = None,
    audio_track: Annotated[
        opt.AudioTrack, "The audio track to analyze. By default, a pause needs every track quiet."
    ] = None,
    reuse_removed: opt.ReuseRemoved = False,
    report: opt.ReportOutput = None,
    otio: opt.TimelineOutput = None,
    crf: opt.Crf = DEFAULT_CRF,
    overwrite: opt.Overwrite = False,
) -> JobResult[BridgeReport | RemovalReport]:
    """Remove spans or pauses, and hide each jump.

    The spans from --remove, --edits and --silences are combined.

    Example: segue cut talk.mp4 --remove 12-14.5 --remove 1:02-1:05 -o tight.mp4
    """
    from segue.jobs import bridge_job, removals

    spans = parse_spans(remove)
    if not silences and (min_pause, keep_pause) != (None, None):
        raise SegueError("--min-pause and --keep-pause apply to --silences. Add that option.")
    if not (spans or silences or edits):
        raise SegueError("There is nothing to remove. Give --remove, --silences or --edits.")
    if output is None and not dry_run:
        raise SegueError("There is no output. Name the video to write with -o.")
    inputs = [video, edits] if edits else [video]
    source, spans = removals.open_source(video, audio_track, spans, edits, source_name)
    pauses = removals.find_pause_spans(source, spans, min_pause, keep_pause) if silences else []
    if dry_run or output is None:
        list_path = _choose_list_path(video, output)
        return JobResult(removals.write_dry_run(list_path, inputs, sorted(spans + pauses)))
    job = bridge_job.BridgeJob(output, otio, crf, inputs, frames, performer)
    return JobResult(*job.cut_spans(source, spans, pauses, slack, reuse_removed))


def _choose_list_path(video: PathLike, output: PathLike | None) -> Path:
    """Return the list that a dry run writes. If `output` names a video, it is beside that name."""
    if output is None:
        return Path(f"{Path(video).stem}-cuts.csv")
    is_list = Path(output).suffix.lower() in (".csv", ".txt")
    return Path(output) if is_list or not Path(output).name else Path(output).with_suffix(".csv")
