"""Conversion of a morph path to the specification of each synthesized frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from segue.bridging.descriptors import compare_descriptors, compute_descriptor
from segue.bridging.frame_pool import FrameMap, FramePool
from segue.bridging.morph_paths import MorphPath
from segue.bridging.motion_statistics import MotionStatistics
from segue.core.arrays import Array
from segue.imaging.registration import estimate_registration
from segue.media.frame import Frame
from segue.synthesis.morph.layers import find_untracked_parts
from segue.synthesis.morph.spec import MorphSpec, crop_spec
from segue.synthesis.synthesizer import synthesize_frame
from segue.timeline.frames import FrameId

# The fraction of a high frame delta that the cross-fade of mismatched content may add.
_MAX_FADE_DELTA_FRACTION = 0.35
_MAX_RIGID_MISMATCH_RATIO = 0.7


@dataclass(frozen=True)
class MorphSpecBuilder:
    """Builds frame specifications, and their downscaled previews within the pool's box."""

    frames: FrameMap
    """The pool's frames, uncropped."""
    pool: FramePool
    motion: MotionStatistics
    poses: Mapping[FrameId, Array] = field(default_factory=dict)
    """Normalized to the whole frame. If it is empty, no body part is warped rigidly."""

    def build_specs(self, path: MorphPath) -> list[MorphSpec]:
        """Return a specification for each frame between the endpoints of `path`."""
        morphs = np.clip(np.ceil(path.progress[1:-1]) - 1, 0, len(path.trajectories) - 2)
        return [
            spec
            for morph in np.unique(morphs).astype(int).tolist()
            for spec in self._build_morph(path, morph, np.flatnonzero(morphs == morph) + 1)
        ]

    def render_preview(self, spec: MorphSpec) -> Frame:
        """Synthesize the part of `spec` that is in the pool's box, at the pool's resolution."""
        return synthesize_frame(crop_spec(spec, self.pool.box), self.pool.frames)

    def _build_morph(self, path: MorphPath, morph: int, time_indices: Array) -> list[MorphSpec]:
        """Return the specifications of the morph from trajectory `morph` to the next."""
        times_s, weights = path.window.times_s, path.progress[time_indices] - morph
        source, target = path.trajectories[morph : morph + 2]
        specs = [
            MorphSpec(source.get_position(self.pool, i), target.get_position(self.pool, i), w, 0.0)
            for i, w in zip(time_indices.tolist(), weights.tolist(), strict=True)
        ]
        middle, mismatch = self._align_sides(min(specs, key=lambda spec: abs(spec.weight - 0.5)))
        # Mismatched content switches at once if the video's own motion masks that. Otherwise it
        # fades as fast as it can without a visible jump.
        fade_frames = np.sqrt(mismatch / (_MAX_FADE_DELTA_FRACTION * self.motion.high_delta))
        is_masked = fade_frames < 1.3 or mismatch < 1.2 * self.motion.median_delta
        fade_s = min(fade_frames * np.median(np.diff(times_s)), np.ptp(times_s[time_indices]))
        fade_s = 1e-6 + (0 if is_masked else fade_s)
        center_s = np.interp(morph + 0.5, path.progress, times_s) + 1e-4
        fades = np.clip(0.5 + (times_s[time_indices] - center_s) / fade_s, 0, 1)
        fades = np.where(np.isin(weights, (0, 1)), weights, fades).tolist()
        return [
            replace(middle, first=s.first, second=s.second, weight=s.weight, mismatch_weight=fade)
            for s, fade in zip(specs, fades, strict=True)
        ]

    def _align_sides(self, spec: MorphSpec) -> tuple[MorphSpec, float]:
        """Return `spec` with its registration and rigid parts, and the remaining mismatch."""
        images = (self.frames[side.frame_id].to_yuv() for side in (spec.first, spec.second))
        spec = replace(spec, registration=estimate_registration(*images), poses=self.poses)
        mismatch = self._measure_mismatch(spec)
        if self.poses and (parts := find_untracked_parts(spec, self.frames)):
            rigid_spec = replace(spec, rigid_parts=parts)
            rigid_mismatch = self._measure_mismatch(rigid_spec)
            if rigid_mismatch < _MAX_RIGID_MISMATCH_RATIO * mismatch:
                return rigid_spec, rigid_mismatch
        return spec, mismatch

    def _measure_mismatch(self, spec: MorphSpec) -> float:
        """Return the squared descriptor distance between the two sides after both are warped."""
        previews = (self.render_preview(replace(spec, mismatch_weight=w)) for w in (0.0, 1.0))
        return float(compare_descriptors(*map(compute_descriptor, previews)))
