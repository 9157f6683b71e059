"""Writing the video and the timeline of a plan."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from segue.core.files import PathLike
from segue.interchange.otio_export import export_timeline
from segue.rendering.video import render_video
from segue.timeline.plan import Plan


@dataclass(frozen=True)
class Outputs:
    """Where and how a plan is written."""

    video: PathLike
    otio: PathLike | None
    crf: int

    def write_plan(self, plan: Plan, *, beats_s: Iterable[float] = ()) -> list[str]:
        """Write the video and any timeline. Returns a warning for each thing they cannot keep."""
        with export_timeline(plan, self.otio, beats_s=beats_s) as clips:
            warnings = render_video(plan, self.video, crf=self.crf, clips=clips)
        return [*_describe_losses(plan), *warnings]


def _describe_losses(plan: Plan) -> Iterator[str]:
    for video in plan.videos:
        if video.unsupported_content:
            content = " and ".join(video.unsupported_content)
            yield f"{video.path} has {content}, which the output does not keep."
        source, output = video.source_format.side_data, video.format.side_data
        if (source.spherical[:1], source.stereo) != (output.spherical[:1], output.stereo):
            yield f"{video.path} has another 360° or stereo 3D layout than the first take."
        if video.source_format.is_hdr and not video.format.is_hdr:
            yield f"{video.path} is HDR, and was converted to the SDR of the first take."
