"""The work of `join`, `cut` and `fill`: from their inputs to an edit, its plan and its outputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from segue.bridging.edits import Placement, place_remaining_clips, place_takes, resolve_gaps
from segue.bridging.planner import plan_bridges
from segue.core.files import PathLike
from segue.core.times import Span, format_time
from segue.jobs.outputs import Outputs
from segue.media.audio import open_videos, require_audio_stream
from segue.media.video import Video
from segue.performer.archive import open_performer
from segue.reports.models import BridgeReport, describe_plan, format_count, list_bridge_warnings
from segue.timeline.bridge import Bridge
from segue.timeline.edit import Clip, build_edit, check_decodable
from segue.timeline.plan import AudioSegment, Plan

_MIX_DURATION_TOLERANCE_S = 0.5


@dataclass(frozen=True)
class BridgeJob(Outputs):
    """The options that the three jobs share. Each method writes the outputs of one job."""

    inputs: Sequence[PathLike]
    frames: int | None
    performer: PathLike | None
    mix: PathLike | None = None
    audio_track: int | None = None

    def join_takes(
        self, trims: Sequence[Span | None], slack_s: float, reuse: bool, overlap: bool
    ) -> tuple[BridgeReport, Plan]:
        """Join `inputs`, each with its entry of `trims`."""
        paths = list(dict.fromkeys(self.inputs))
        videos = open_videos(paths, self.audio_track, mix_path=self.mix)
        takes = [(videos[paths.index(p)], trim) for p, trim in zip(self.inputs, trims, strict=True)]
        return self._bridge_clips("join", place_takes(takes, slack_s, reuse, overlap))

    def cut_spans(
        self, video: Video, removed: list[Span], pauses: list[Span], slack_s: float, reuse: bool
    ) -> tuple[BridgeReport, Plan]:
        """Remove `removed` and `pauses` from `video`, which is the first of `inputs`."""
        placement = place_remaining_clips(video, removed, pauses, slack_s, reuse)
        if not (removed or pauses):
            placement = placement._replace(warnings=["Nothing was found to remove."])
        return self._bridge_clips("cut", placement)

    def fill_spans(self, spans: Sequence[Span]) -> tuple[BridgeReport, Plan]:
        """Replace the frames in `spans` of the one input."""
        (video,) = open_videos(self.inputs, self.audio_track, mix_path=self.mix)
        placement = Placement([video], [Clip(0, Fraction(0), video.duration)])
        return self._bridge_clips("fill", placement, resolve_gaps(video, spans))

    def _bridge_clips(
        self, name: Literal["join", "cut", "fill"], placement: Placement, gaps: Sequence[range] = ()
    ) -> tuple[BridgeReport, Plan]:
        edit = build_edit(placement.videos, placement.clips)
        gaps = list(gaps or edit.cuts)
        check_decodable(edit, gaps)
        performer = open_performer(self.performer) if self.performer else None
        mix = require_audio_stream(self.mix, self.audio_track) if self.mix else None
        plan = plan_bridges(edit, gaps, frames=self.frames, performer=performer, mix=mix)
        warnings = [*placement.warnings, *list_bridge_warnings(plan)]
        warnings += warn_of_unrecognized_performer(plan.bridges, self.performer)
        if mix:
            track_number = self.audio_track and mix.track_number
            audio = [AudioSegment(str(mix.path), Fraction(0), plan.end, audio_track=track_number)]
            plan = replace(plan, audio_segments=audio, replaced_audio_segments=plan.audio_segments)
        if mix and abs(mix.end - plan.end) >= _MIX_DURATION_TOLERANCE_S:
            durations = f"{format_time(mix.end)} s, and the video {format_time(plan.end)} s"
            warnings.append(f"{mix.path} lasts {durations}. The two were started together.")
        inputs = [str(path) for path in (*self.inputs, self.performer, self.mix) if path]
        fields = describe_plan(edit, plan)
        fields["warnings"] = warnings + self.write_plan(plan)
        return BridgeReport(job=name, inputs=inputs, output=str(self.video), **fields), plan


def warn_of_unrecognized_performer(bridges: Collection[Bridge], path: PathLike | None) -> list[str]:
    """Return a warning if the performer file `path` did not match the video at some `bridges`."""
    count = sum(bridge.has_performer_mismatch for bridge in bridges)
    warning = (
        f"{path} was learned from another person or set-up than the one at {count} of "
        f"{format_count(len(bridges), 'edit point')}, and was not used there."
    )
    return [warning] if count else []
