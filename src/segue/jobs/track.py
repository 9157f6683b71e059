"""`segue track`: write the performers' keypoints for every frame."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from segue.core.files import PathLike
from segue.jobs import options as opt
from segue.jobs.call import JobCall, OutputPath
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Option, Output
from segue.media.codecs import DEFAULT_CRF

if TYPE_CHECKING:
    from segue.reports.tracking import TrackReport


def _resolve_output(call: JobCall, path: Path | None) -> list[OutputPath]:
    from segue.body.files import check_keypoint_output

    assert path is not None
    check = partial(check_keypoint_output, path, overwrite=call.get_value("overwrite"))
    return [OutputPath(path, check, is_directory=path.suffix.lower() not in (".npz", ".json"))]


@define_job
def track(
    video: Annotated[opt.VideoInput, "The video to track."],
    output: Annotated[
        PathLike,
        Output(
            "One person as .npz, or everyone as OpenPose JSON: a .json file or a directory.",
            resolve=_resolve_output,
        ),
    ],
    *,
    parts: Annotated[
        str | Iterable[str], Option("Any of body,face,hands. The body is always tracked.", "LIST")
    ] = "body",
    person: Annotated[opt.Person, "Write only this person, counted from the left."] = None,
    overlay: Annotated[
        opt.OptionalVideoOutput, "Also write a video with each person's skeleton and number."
    ] = None,
    report: opt.ReportOutput = None,
    crf: opt.Crf = DEFAULT_CRF,
    overwrite: opt.Overwrite = False,
) -> JobResult[TrackReport]:
    """Write the position of a performer's joints in every frame.

    Example: segue track dance.mp4 -o dance.npz --overlay check.mp4
    """
    from segue.jobs.track_job import run_track_job

    return JobResult(
        run_track_job(video, output, parts, person, overlay, crf=crf, overwrite=overwrite)
    )
