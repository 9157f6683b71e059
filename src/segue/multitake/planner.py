"""Planning the bridges between takes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from segue.bridging.planner import plan_bridges
from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.multitake.layout import SectionLayout
from segue.multitake.selection import check_choice_length
from segue.performer.archive import open_performer
from segue.performer.model import Performer
from segue.timeline.edit import Edit, exclude_unplayed_frames
from segue.timeline.plan import Plan
from segue.tracking.models import TrackingModels


@dataclass(frozen=True)
class SwitchPlanner:
    """The bridge settings of one `slots` job. It is immutable, so threads may share it."""

    frames: int | None
    performer: Performer | None
    reuse_removed: bool
    models: TrackingModels

    def plan_edit(self, edit: Edit) -> Plan:
        """Return `edit` with a bridge at every cut."""
        if not self.reuse_removed:
            edit = replace(edit, videos=exclude_unplayed_frames(edit.videos, edit.clips))
        frames, performer, models = self.frames, self.performer, self.models
        return plan_bridges(edit, edit.cuts, frames=frames, performer=performer, models=models)

    def plan_combination(self, layout: SectionLayout, choice: Sequence[int]) -> tuple[Edit, Plan]:
        """Plan the video that plays take `choice[i]` in section i.

        Raises `SegueError` unless `choice` has, for each section, a take that contains it.
        """
        check_choice_length(choice, layout.cut_times)
        for section, take in enumerate(choice):
            if take not in (available := layout.list_takes(section)):
                raise SegueError(
                    f"{layout.videos[take].path} does not play all of section {section + 1}. "
                    f"Choose from these takes there: {', '.join(str(i + 1) for i in available)}."
                )
        edit, audio_segments = layout.build_combination(choice)
        return edit, replace(self.plan_edit(edit), audio_segments=audio_segments)


@contextmanager
def open_planner(
    performer: PathLike | None, *, frames: int | None, reuse_removed: bool
) -> Iterator[SwitchPlanner]:
    """Yield a planner whose threads share one set of tracking models, which is freed on exit."""
    loaded = open_performer(performer) if performer else None
    with TrackingModels() as models:
        yield SwitchPlanner(frames, loaded, reuse_removed, models)
