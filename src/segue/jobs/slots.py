"""`segue slots`: switch between takes of one piece, section by section, during playback."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.core.takes import flatten_takes
from segue.core.times import TimeLike
from segue.jobs import options as opt
from segue.jobs.call import JobCall, OutputPath
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Input, Option, Output
from segue.media.codecs import DEFAULT_CRF
from segue.media.suffixes import VIDEO_SUFFIXES

if TYPE_CHECKING:
    from segue.reports.multitake import CombinationReport, SlotsReport


def _resolve_output(call: JobCall, path: Path | None) -> list[OutputPath]:
    if path is None or call.get_value("choose") is not None:
        return opt.resolve_video(call, path)

    def check_directory() -> None:
        from segue.multitake.output_directory import check_page_directory

        if path.suffix.lower() in VIDEO_SUFFIXES or call.get_value("otio") is not None:
            raise SegueError(
                f"{call.get_value('otio') or path} would hold one combination. Add --choose with a "
                "take for each section, such as 1,2,1, or name only a directory for the page."
            )
        report, overwrite = call.get_value("report"), call.get_value("overwrite")
        check_page_directory(path, report=report, inputs=call.list_inputs(), overwrite=overwrite)

    return [OutputPath(path, check_directory, is_directory=True, can_contain_report=True)]


@define_job
def slots(
    *takes: Annotated[
        PathLike | Iterable[PathLike],
        Input("Two or more videos of one piece, or of its variations.", "TAKE..."),
    ],
    output: Annotated[
        PathLike,
        Output(
            "The directory to write the page to; with --choose, the video to write.",
            "DIR",
            resolve=_resolve_output,
        ),
    ],
    at: Annotated[
        TimeLike | Iterable[TimeLike] | None,
        Option(
            "Where sections start in the first take. By default, at bars.",
            "T,T,...",
            is_repeatable=True,
        ),
    ] = None,
    choose: Annotated[
        str | Iterable[int] | None,
        Option("Render this take for each section, counted from 1.", "N,N,..."),
    ] = None,
    in_step: Annotated[bool, Option("The takes start together and keep one tempo.")] = False,
    performer: opt.PerformerInput = None,
    frames: opt.BridgeFrames = None,
    audio_track: opt.AudioTrack = None,
    reuse_removed: Annotated[
        opt.ReuseRemoved, "Let bridges show frames from sections where a take is not chosen."
    ] = False,
    report: opt.ReportOutput = None,
    otio: opt.TimelineOutput = None,
    crf: opt.Crf = DEFAULT_CRF,
    overwrite: opt.Overwrite = False,
) -> JobResult[SlotsReport | CombinationReport]:
    """Switch between takes of a piece, section by section, as they play.

    Example: segue slots take1.mp4 take2.mp4 take3.mp4 -o machine, then open machine/index.html
    """
    from segue.jobs.bridge_job import warn_of_unrecognized_performer
    from segue.jobs.outputs import Outputs
    from segue.multitake.alignment import align_takes, open_takes
    from segue.multitake.page import write_player_page
    from segue.multitake.planner import open_planner
    from segue.multitake.report import build_combination_report, build_page_report
    from segue.multitake.selection import format_cut_times, parse_selection
    from segue.reports.models import list_bridge_warnings

    paths = flatten_takes(takes)
    cut_times, choice = parse_selection(len(paths), at, choose)
    videos = open_takes(paths, audio_track)
    with open_planner(performer, frames=frames, reuse_removed=reuse_removed) as planner:
        layout, warnings = align_takes(videos, cut_times, frames=frames, in_step=in_step)
        if choice is None:
            arguments = {
                "takes": [video.path for video in videos],
                "at": format_cut_times(layout.cut_times),
                "in_step": in_step,
                "performer": performer,
                "frames": frames,
                "audio_track": audio_track,
                "reuse_removed": reuse_removed,
                "crf": crf,
            }
            command = JobCall(slots, arguments).format_command()
            bridges = write_player_page(layout, Path(output), planner, command=command, crf=crf)
            warnings += warn_of_unrecognized_performer(bridges.values(), performer)
            return JobResult(build_page_report(layout, bridges, Path(output), warnings))
        edit, plan = planner.plan_combination(layout, choice)
    warnings += warn_of_unrecognized_performer(plan.bridges, performer)
    warnings += list_bridge_warnings(plan) + Outputs(output, otio, crf).write_plan(plan)
    fields = {"output": str(output), "warnings": warnings}
    return JobResult(build_combination_report(layout, choice, edit, plan, **fields), plan)
