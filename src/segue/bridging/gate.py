"""The gate: accepts the best candidate as the bridge, or falls back to a hard cut."""

from dataclasses import replace

from segue.bridging.candidates import BridgeCandidate
from segue.bridging.context import BridgeContext
from segue.bridging.scene_change import detect_scene_change
from segue.synthesis.morph.spec import MorphSpec, find_origin
from segue.timeline.bridge import Bridge, BridgeMethod
from segue.timeline.edit import Edit
from segue.timeline.frames import SubframePosition

LOW_CONFIDENCE = 0.4
"""A bridge with a lower confidence is accepted with a warning."""


def find_rejection_reason(context: BridgeContext) -> str | None:
    """Return why no candidate can be accepted at this edit point, or None. It needs no search."""
    outgoing = [context.frames[id] for id in context.outgoing_ids]
    incoming = [context.frames[id] for id in context.incoming_ids]
    poses = context.side_poses[0][-1], context.side_poses[1][0]
    reason = None if context.windows else "there are too few frames around it for a bridge"
    return detect_scene_change(outgoing, incoming, poses) or reason


def accept_candidate(context: BridgeContext, candidate: BridgeCandidate) -> tuple[range, Bridge]:
    """Return the output frames that `candidate` replaces, and its bridge."""
    output_range = candidate.path.window.output_range
    confidence = max(candidate.scores.confidence, candidate.retrieval_confidence)
    specs = [
        replace(spec, poses=candidate.poses, output_poses=[path[i] for path in candidate.pose_path])
        for i, spec in enumerate(candidate.specs)
    ]
    warning = "The two sides differ a lot, so the bridge may show."
    return output_range, replace(
        build_hard_cut(context.edit, context.gap, output_range),
        hard_cut_frames=context.list_hard_cut_frames(output_range),
        method=_get_method(candidate),
        similarity=context.similarity,
        confidence=confidence,
        reason=warning if confidence < LOW_CONFIDENCE else None,
        frame_specs=specs,
        origins=[find_origin(spec, candidate.library_source) for spec in candidate.specs],
        pose_path=candidate.pose_path,
    )


def fall_back_to_cut(context: BridgeContext, reason: str) -> tuple[range, Bridge]:
    """Return the gap and a hard cut for it. Each endpoint is held up to the middle of the gap."""
    held_ids = context.list_hard_cut_frames(context.gap)
    specs = [MorphSpec(position, position, 0, 0) for position in map(SubframePosition, held_ids)]
    return context.gap, replace(
        build_hard_cut(context.edit, context.gap, context.gap),
        hard_cut_frames=held_ids,
        similarity=context.similarity,
        reason=f"Left as a plain cut: {reason}.",
        frame_specs=specs,
        origins=[find_origin(spec, None) for spec in specs],
    )


def build_hard_cut(edit: Edit, gap: range, output_range: range) -> Bridge:
    """Return a bridge with the timing of `output_range` and no frame specifications."""
    times = edit.times[output_range.start : output_range.stop + 1]
    cut_time = (edit.times[gap.start] + edit.times[gap.stop]) / 2
    return Bridge(times[:-1], times[0], times[-1], cut_time, (), "cut", 0.0, 0.0)


def _get_method(candidate: BridgeCandidate) -> BridgeMethod:
    if candidate.library_source is not None:
        return "performer"
    if not candidate.path.is_direct or candidate.specs[0].patches:
        return "stones"
    return "pose" if candidate.pose_path else "flow"
