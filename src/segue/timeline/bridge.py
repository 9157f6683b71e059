"""A bridge as plain data: its timing, its frames' specifications and the planner's findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

from segue.timeline.frames import FrameId, FrameOrigin, FrameSpec

if TYPE_CHECKING:  # The report models import this module, and must load without NumPy.
    from segue.core.arrays import Array

BridgeMethod = Literal["performer", "stones", "pose", "flow", "cut"]


@dataclass(frozen=True)
class Bridge:
    """Synthesized frames that hide one cut or fill one gap. A hard cut has no frames."""

    times: Sequence[Fraction]
    """Each frame's start, in output seconds."""
    start: Fraction
    end: Fraction
    cut_time: Fraction
    """The time of the equivalent hard cut, in output seconds; for a gap, its midpoint."""
    hard_cut_frames: Sequence[FrameId]
    """For each frame, the source frame that a hard cut shows; in a gap, the nearer endpoint."""
    method: BridgeMethod
    similarity: float
    confidence: float
    reason: str | None = None
    """Why it fell back to a hard cut, or why it may be visible."""
    frame_specs: Sequence[FrameSpec] = ()
    """One for each of `times`."""
    origins: Sequence[FrameOrigin] = ()
    """For each frame, the origin of its most important region."""
    pose_path: Sequence[Array] = ()
    """For each person, [frames, joints, 3]: x and y in output pixels, and confidence."""
    has_performer_mismatch: bool = False
    """Whether a performer was given but does not match the person or setup at this edit point."""
