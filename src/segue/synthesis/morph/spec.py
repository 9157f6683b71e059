"""The morph's parameters for one frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from segue.core.arrays import Array
from segue.imaging.regions import Box
from segue.imaging.registration import Registration
from segue.timeline.frames import FrameId, FrameOrigin, FrameSpec, SubframePosition

GENERATED_SOURCE = -1
"""The `FrameId.source` of frames from a performer's generator."""


@dataclass(frozen=True)
class MouthOverlay:
    """A person's mouth, composited from the source frame that matches the output audio."""

    person_index: int
    frame_id: FrameId
    opacity: float


@dataclass(frozen=True)
class GeneratedRegion:
    """A generator's uint8 RGB image of `box`. Pasted on its background, it is a source frame."""

    background_id: FrameId
    box: Box
    rgb: Array


@dataclass(frozen=True)
class Patch:
    """A region of one frame that is morphed from other source frames than the rest."""

    box: Box
    spec: MorphSpec
    forearm_regions: Array | None = None
    """[N, 4]: the only parts of `box` to show, as `overlay_forearms` takes them. None shows all."""
    generated: Mapping[FrameId, GeneratedRegion] = field(default_factory=dict)
    """The frames of `GENERATED_SOURCE` that `spec` may refer to."""


@dataclass(frozen=True)
class MorphSpec(FrameSpec):
    """One morphed frame. `weight` interpolates shape, camera, color and matching detail."""

    synthesizer: str = field(default="morph", kw_only=True)
    mismatch_weight: float
    """The weight of `second` where the aligned inputs differ: 0 or 1 except during a crossfade."""
    registration: Registration = field(default_factory=Registration)
    rigid_parts: tuple[tuple[int, str], ...] = ()
    """The person indices and parts, such as `(0, "left_arm")`, that are warped by their poses."""
    mouths: tuple[MouthOverlay, ...] = ()
    patches: tuple[Patch, ...] = ()
    poses: Mapping[FrameId, Array] = field(default_factory=dict)
    """Source poses [people, joints, 3], normalized. Required by `rigid_parts` and `mouths`."""
    output_poses: Sequence[Array] = ()
    """Each person's pose [joints, 3] in this frame, in pixels. Required by `mouths`."""

    @property
    def unblended_position(self) -> SubframePosition | None:
        """The only input that is visible, or None if both are."""
        if self.first == self.second or self.weight == self.mismatch_weight == 0:
            return self.first
        return self.second if self.weight == self.mismatch_weight == 1 else None

    @property
    def frame_ids(self) -> set[FrameId]:
        """The frames of both inputs and of `mouths`, but not of `patches`."""
        return super().frame_ids | {mouth.frame_id for mouth in self.mouths}

    @property
    def source_frame_ids(self) -> set[FrameId]:
        return self.frame_ids | {
            patch.generated[id].background_id if id in patch.generated else id
            for patch in self.patches
            for id in patch.spec.frame_ids
        }


def crop_spec(spec: MorphSpec, box: Box) -> MorphSpec:
    """Convert the poses and camera transform of `spec` for source frames cropped to `box`."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    ids = spec.frame_ids & spec.poses.keys()
    poses = {id: (spec.poses[id] - [left, top, 0]) / [width, height, 1] for id in ids}
    registration = spec.registration
    if (camera := registration.camera_transform) is not None:
        to_frame = np.array(
            [[width, 0, (left + right - 1) / 2], [0, height, (top + bottom - 1) / 2], [0, 0, 1]]
        )
        camera = np.linalg.inv(to_frame) @ np.vstack([camera, [0, 0, 1]]) @ to_frame
        registration = replace(registration, camera_transform=camera[:2])
    return replace(spec, poses=poses, registration=registration)


def find_origin(spec: MorphSpec, library_source: int | None) -> FrameOrigin:
    """Classify a frame by its overlays. `library_source` is the performer library's video index."""
    positions = (patch.spec.unblended_position for patch in spec.patches)
    sources = {overlay.frame_id.source for overlay in (*positions, *spec.mouths) if overlay}
    if GENERATED_SOURCE in sources:
        return "generated"
    return "retrieved" if library_source in sources else "padded"
