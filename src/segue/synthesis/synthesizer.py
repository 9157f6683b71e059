"""The `FrameSynthesizer` protocol, through which every synthesized frame is rendered and scored.

To add a synthesizer, write a class that implements the protocol and list it in `SYNTHESIZERS`. A
plan selects it by `FrameSpec.synthesizer` or `SourceSegment.synthesizer`.
"""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from segue.media.frame import Frame
from segue.synthesis.interpolation import FlowInterpolator
from segue.synthesis.morph.synthesizer import PoseMorph
from segue.timeline.frames import FrameId, FrameSpec


class FrameSynthesizer[Spec: FrameSpec](Protocol):
    """Synthesizes frames from the decoded source frames that its constructor receives.

    The source frames share one format, of any size and bit depth: a scorer passes small crops. One
    instance serves a batch of nearby output frames, so it may cache its analysis of the sources.
    """

    def synthesize_frame(self, spec: Spec) -> Frame:
        """Return the frame of `spec` in the sources' format. Threads may call this concurrently."""


SYNTHESIZERS: dict[str, Callable[[Mapping[FrameId, Frame]], FrameSynthesizer[Any]]] = {
    "flow": FlowInterpolator,
    "morph": PoseMorph,
}
"""Constructors by name. Each takes frames that include all `source_frame_ids` of its specs."""


def synthesize_frame(spec: FrameSpec, frames: Mapping[FrameId, Frame]) -> Frame:
    """Synthesize a single frame with the synthesizer that `spec` selects."""
    return SYNTHESIZERS[spec.synthesizer](frames).synthesize_frame(spec)
