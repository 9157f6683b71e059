"""The planner: at each edit point, strategies propose, the scorer ranks and the gate decides.

Strategies are tried in order. The best candidate of the first one that proposes any is refined and
passed to the gate.
"""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from segue.bridging import gate
from segue.bridging.context import BridgeContext
from segue.bridging.edit_points import EditPoint, build_edit_points
from segue.bridging.frame_pool import FrameMap
from segue.bridging.guided_planner import GuidedPlanner
from segue.bridging.morph_strategy import MORPH_STRATEGY
from segue.bridging.scoring import select_best_candidate
from segue.core.parallel import map_in_order
from segue.core.progress import report_progress
from segue.media.audio import AudioStream
from segue.performer.model import Performer
from segue.timeline.bridge import Bridge
from segue.timeline.edit import Edit, build_plan
from segue.timeline.plan import Plan
from segue.tracking.models import TrackingModels


def plan_bridges(
    edit: Edit,
    gaps: list[range],
    *,
    frames: int | None = None,
    performer: Performer | None = None,
    mix: AudioStream | None = None,
    models: TrackingModels | None = None,
) -> Plan:
    """Return the plan of `edit` with a bridge at each of the sorted `gaps` (empty at a cut).

    `frames` is the length of each bridge: 0 gives hard cuts, and None chooses by pose similarity.
    A `performer` follows `mix`, which starts with the output, or else the takes' audio. No bridge
    reads a frame that is in a gap or that its video excludes. `models` default to a private set.
    """
    # Only `fill` has non-empty gaps, and its output frame indices are those of its source.
    edit = replace(edit, videos=[edit.videos[0].exclude_frames(gaps), *edit.videos[1:]])
    guided = GuidedPlanner(edit, performer, mix) if performer else None
    with nullcontext(models) if models else TrackingModels() as shared_models:
        plan_bridge = partial(_plan_bridge, edit, frames, guided, shared_models)
        results = map_in_order(plan_bridge, build_edit_points(edit, gaps))
        plan = build_plan(edit, list(report_progress(results, "Planning bridges", total=len(gaps))))
    return replace(plan, videos=guided.videos) if guided else plan


def _plan_bridge(
    edit: Edit,
    length: int | None,
    guided: GuidedPlanner | None,
    models: TrackingModels,
    point: EditPoint,
) -> tuple[range, Bridge]:
    """Return the output frames to replace at `point`, and their bridge."""
    if length == 0 and not point.gap:
        return point.gap, gate.build_hard_cut(edit, point.gap, point.gap)
    cached: FrameMap = {}
    for strategy in guided.choose_strategies(point) if guided else [MORPH_STRATEGY]:
        context = BridgeContext(edit, point, length, models, strategy.max_radius, cached)
        if reason := gate.find_rejection_reason(context):
            break
        if candidate := select_best_candidate(strategy.propose_candidates(context)):
            for refine_candidate in strategy.refinements:
                candidate = refine_candidate(context, candidate)
            output_range, bridge = gate.accept_candidate(context, candidate)
            is_mismatch = bool(guided and not guided.has_performer_in_view(context))
            return output_range, replace(bridge, has_performer_mismatch=is_mismatch)
        cached = context.frames
    return gate.fall_back_to_cut(context, reason or "no bridge was found")
