"""Lip sync at a cut: a speaker's mouth comes from the source frames that match the audio."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from segue.bridging.candidates import BridgeCandidate
from segue.bridging.context import BridgeContext
from segue.bridging.poses import is_visible
from segue.synthesis.morph.spec import MouthOverlay
from segue.synthesis.mouth import measure_mouth_opening
from segue.timeline.frames import FrameId
from segue.tracking.face import estimate_face_landmarks

_SAMPLED_FRAME_COUNT = 7
_MIN_OPENING_RANGE = 0.04
_CROSSFADE_S = 0.1


def add_source_mouths(context: BridgeContext, candidate: BridgeCandidate) -> BridgeCandidate:
    """At a cut, overlay each speaker's mouth from the frames that a hard cut would play."""
    if context.gap or not context.poses.has_people:
        return candidate
    window = candidate.path.window.output_range
    ids, cut_index = context.list_hard_cut_frames(window), context.gap.start - window.start
    times = context.edit.times[window.start : window.stop]
    # A mouth that is static on both sides also needs this if a retrieved segment would move it.
    dominant = [(s.first if s.weight < 0.5 else s.second).frame_id for s in candidate.specs]
    speakers = _find_speakers(context, [*ids, *dominant[len(dominant) // 4 : -len(dominant) // 4]])
    center_s = float(np.mean(np.array(times[max(0, cut_index - 1) : cut_index + 1], float)))
    specs = []
    for index, (spec, time) in enumerate(zip(candidate.specs, times, strict=True)):
        opacity = float(np.clip(0.5 + (time - center_s) / _CROSSFADE_S, 0, 1))
        layers = [(ids[index], 1.0)]
        if 0 < cut_index < len(ids) and 0 < opacity < 1:
            layers = [(ids[min(index, cut_index - 1)], 1.0), (ids[max(index, cut_index)], opacity)]
        mouths = tuple(MouthOverlay(person, *layer) for person in speakers for layer in layers)
        specs.append(replace(spec, mouths=mouths))
    return replace(candidate, specs=specs)


def _find_speakers(context: BridgeContext, ids: Sequence[FrameId]) -> list[int]:
    """Return the indices of the people whose mouths open or close over the frames `ids`."""
    sampled = ids[:: max(1, len(ids) // _SAMPLED_FRAME_COUNT)]
    speakers = []
    for person, poses in enumerate(context.poses.get_poses(sampled)[0].swapaxes(0, 1)):
        faces = [
            estimate_face_landmarks(context.frames[id], pose[:, :2], context.poses.models)
            for id, pose in zip(sampled, poses, strict=True)
            if is_visible(pose[0])
        ]
        openings = [measure_mouth_opening(face) for face in faces if face is not None]
        if len(openings) > 0.7 * len(sampled) and np.ptp(openings) > _MIN_OPENING_RANGE:
            speakers.append(person)
    return speakers
