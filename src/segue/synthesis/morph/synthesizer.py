"""The morph's implementation of the `FrameSynthesizer` protocol."""

from collections.abc import Mapping

import cv2

from segue.imaging.compositing import composite_layers
from segue.imaging.regions import crop_frame, overlay_region, paste_region
from segue.imaging.registration import apply_partial_color_transform, invert_color_transform
from segue.media.frame import Frame
from segue.synthesis.morph.forearms import overlay_forearms
from segue.synthesis.morph.inputs import build_morph_inputs
from segue.synthesis.morph.layers import build_morph_layers
from segue.synthesis.morph.spec import GeneratedRegion, MorphSpec, Patch, crop_spec
from segue.synthesis.mouth import overlay_mouth
from segue.timeline.frames import FrameId
from segue.tracking.models import TrackingModels


class PoseMorph:
    """The `FrameSynthesizer` of `MorphSpec`s."""

    def __init__(self, frames: Mapping[FrameId, Frame]) -> None:
        self._frames = frames
        self._models = TrackingModels()  # Only a mouth overlay loads any.

    def synthesize_frame(self, spec: MorphSpec) -> Frame:
        """Morph the inputs of `spec`, then overlay its patches and its mouths."""
        frame = _morph_frames(spec, self._frames)
        for patch in spec.patches:
            crops = {id: self._crop_patch_source(patch, id) for id in patch.spec.frame_ids}
            foreground = _morph_frames(crop_spec(patch.spec, patch.box), crops)
            region = overlay_patch(crop_frame(frame, patch.box), foreground, patch)
            frame = paste_region(frame, patch.box, region)
        for mouth in spec.mouths:
            source, person = self._frames[mouth.frame_id], mouth.person_index
            source_pose = spec.poses[mouth.frame_id][person, :, :2] * frame.format.size
            poses = spec.output_poses[person][:, :2], source_pose
            frame = overlay_mouth(frame, source, poses, mouth.opacity, self._models)
        return frame

    def _crop_patch_source(self, patch: Patch, id: FrameId) -> Frame:
        if id in patch.generated:
            return crop_frame(paste_generated_region(patch.generated[id], self._frames), patch.box)
        return crop_frame(self._frames[id], patch.box)


def paste_generated_region(region: GeneratedRegion, frames: Mapping[FrameId, Frame]) -> Frame:
    """Composite `region` onto its background frame, which `frames` contains."""
    frame = frames[region.background_id]
    background = crop_frame(frame, region.box)
    rgb = cv2.resize(region.rgb, background.format.size, interpolation=cv2.INTER_CUBIC)
    foreground = Frame.from_rgb(rgb, background.format)
    return paste_region(frame, region.box, overlay_region(background, region.box, foreground))


def overlay_patch(background: Frame, foreground: Frame, patch: Patch) -> Frame:
    """Composite the `foreground` of `patch` over `background`. Both are crops of `patch.box`."""
    if patch.forearm_regions is None:
        return overlay_region(background, patch.box, foreground)
    return overlay_forearms(background, foreground, patch.forearm_regions)


def _morph_frames(spec: MorphSpec, frames: Mapping[FrameId, Frame]) -> Frame:
    if (position := spec.unblended_position) and position.neighbor_index is None:
        return frames[position.frame_id]
    first, second = build_morph_inputs(spec, frames)
    color = spec.registration.color_transform
    return composite_layers(
        apply_partial_color_transform(first.frame, color, spec.weight),
        apply_partial_color_transform(second.frame, invert_color_transform(color), 1 - spec.weight),
        build_morph_layers(first, second, spec),
    )
