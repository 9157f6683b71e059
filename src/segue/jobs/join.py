"""`segue join`: play takes one after another, with no visible cut."""

from typing import TYPE_CHECKING, Annotated

from segue.core.errors import SegueError
from segue.core.limits import MAX_TAKES, check_limit
from segue.core.takes import flatten_takes, parse_take
from segue.jobs import options as opt
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Option
from segue.media.codecs import DEFAULT_CRF

if TYPE_CHECKING:
    from segue.reports.models import BridgeReport


@define_job
def join(
    *takes: Annotated[opt.Takes, "Two or more videos, in order. take.mp4@12-40.5 trims one."],
    output: opt.VideoOutput,
    overlap: Annotated[
        bool, Option("Each take starts some bars early: find where from the audio.")
    ] = False,
    slack: opt.Slack = 0.0,
    frames: opt.BridgeFrames = None,
    performer: opt.PerformerInput = None,
    audio: opt.MixInput = None,
    audio_track: opt.AudioTrack = None,
    reuse_removed: opt.ReuseRemoved = False,
    report: opt.ReportOutput = None,
    otio: opt.TimelineOutput = None,
    crf: opt.Crf = DEFAULT_CRF,
    overwrite: opt.Overwrite = False,
) -> JobResult[BridgeReport]:
    """Play takes one after another, with no visible cut.

    All takes are conformed to the first.

    Example: segue join verse.mp4@3-41.5 chorus.mp4 -o song.mp4
    """
    from segue.jobs.bridge_job import BridgeJob

    arguments = flatten_takes(takes)
    if len(arguments) < 2:
        raise SegueError("There is nothing to join. Give two takes or more.")
    check_limit(len(arguments), MAX_TAKES, "The number of takes", "Join them in parts.")
    paths, trims = zip(*map(parse_take, arguments), strict=True)
    if overlap and slack:
        raise SegueError("--overlap already places each cut. Leave out --slack.")
    job = BridgeJob(output, otio, crf, paths, frames, performer, audio, audio_track)
    return JobResult(*job.join_takes(trims, slack, reuse_removed, overlap))
