"""`segue fill`: replace spoiled frames, and keep the audio."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from segue.core.errors import SegueError
from segue.core.times import SpanLike, parse_spans
from segue.jobs import options as opt
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Option
from segue.media.codecs import DEFAULT_CRF

if TYPE_CHECKING:
    from segue.reports.models import BridgeReport


@define_job
def fill(
    video: opt.VideoInput,
    output: opt.VideoOutput,
    *,
    span: Annotated[
        SpanLike | Iterable[SpanLike],
        Option("A span to replace, such as 12-12.4.", syntax="span", is_repeatable=True),
    ],
    frames: Annotated[
        opt.BridgeFrames, "Replace at least this many frames around each span."
    ] = None,
    performer: opt.PerformerInput = None,
    audio: opt.MixInput = None,
    audio_track: opt.AudioTrack = None,
    report: opt.ReportOutput = None,
    otio: opt.TimelineOutput = None,
    crf: opt.Crf = DEFAULT_CRF,
    overwrite: opt.Overwrite = False,
) -> JobResult[BridgeReport]:
    """Replace spoiled frames with synthesized ones. The audio is unchanged.

    The frames inside a span are never used.

    Example: segue fill solo.mp4 --span 12-12.4 -o repaired.mp4
    """
    from segue.jobs.bridge_job import BridgeJob

    if not (spans := parse_spans(span)):
        raise SegueError("There is nothing to fill. Give --span START-END.")
    job = BridgeJob(output, otio, crf, [video], frames, performer, audio, audio_track)
    return JobResult(*job.fill_spans(spans))
