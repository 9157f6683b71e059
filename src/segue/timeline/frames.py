"""References to source frames, and the specification of a synthesized frame."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

FrameOrigin = Literal["retrieved", "generated", "padded"]

DEFAULT_SYNTHESIZER = "flow"


class FrameId(NamedTuple):
    source: int
    """An index into the plan's videos."""
    frame_index: int


@dataclass(frozen=True)
class SubframePosition:
    """A source frame, displaced by `fraction` of its motion toward frame `neighbor_index`.

    A `fraction` in 0-1 interpolates. A negative one extrapolates away from the neighbor.
    """

    frame_id: FrameId
    neighbor_index: int | None = None
    fraction: float = 0.0

    @property
    def frame_ids(self) -> tuple[FrameId, ...]:
        """The frame, and its neighbor if it has one."""
        if self.neighbor_index is None:
            return (self.frame_id,)
        return self.frame_id, FrameId(self.frame_id.source, self.neighbor_index)


@dataclass(frozen=True)
class FrameSpec:
    """One synthesized frame, at `weight` (0-1) between `first` and `second`.

    A synthesizer that takes parameters declares them in a subclass, in its own package.
    """

    first: SubframePosition
    second: SubframePosition
    weight: float
    synthesizer: str = field(default=DEFAULT_SYNTHESIZER, kw_only=True)
    """A key of `segue.synthesis.synthesizer.SYNTHESIZERS`."""

    @property
    def frame_ids(self) -> set[FrameId]:
        """The frames that are blended."""
        return {*self.first.frame_ids, *self.second.frame_ids}

    @property
    def source_frame_ids(self) -> set[FrameId]:
        """All frames that the synthesizer reads. A subclass adds those that its parameters name."""
        return self.frame_ids
